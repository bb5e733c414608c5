"""The tests of tests/e2e that say most about a second kernel and about cgroup v2.

Emulation is slow and uneven, so they are few, and none depends on a time limit of seconds.
"""

# flake8: noqa: F401
from test_confinement import (
    test_a_job_that_outgrows_its_memory_ends_as_out_of_memory_and_says_so,
    test_jobs_get_different_cpus_and_cannot_widen_them,
    test_nothing_outlives_its_job,
)
from test_reclaim import (
    test_a_resumed_guest_is_held_to_its_limits_and_takes_signals,
    test_all_of_a_job_travels_and_it_sees_no_signal,
)
from test_recovery import (
    test_a_job_that_ends_while_both_daemons_are_dead_is_accounted,
    test_a_new_executor_takes_over_running_jobs_and_can_checkpoint_them,
)
