/* Why an option of Slurm's is refused: the causes that several tables give. */
#pragma once

#define NO_CLUSTERS "commands reach the one cluster that SUBLET_CLUSTER names"
#define NO_CONTAINERS "Sublet does not start containers; run one from the script"
#define NO_HETEROGENEOUS "Sublet has no heterogeneous jobs; see srun --multi-prog"
#define NO_HIDING "Sublet hides no partitions"
#define NO_LICENSES "Sublet does not schedule licenses yet"
#define NO_PRIORITIES                                                                              \
    "Sublet reckons each priority itself; --nice, or scontrol update Nice=, adjusts it"
#define NO_RESERVATIONS "Sublet has no reservations yet"
#define NO_STRUCTURED_OUTPUT                                                                       \
    "this command does not print that; see its --help for the formats that it has"
#define NO_SUCH_FEATURE "Sublet has no such feature; leave the option out"
