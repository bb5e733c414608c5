/* What a job's processes find at the job mount: a folder at the same path on every node, with other
 * contents for every job. Commands inside a job learn there where the job is now, since its
 * variables go stale when it moves. */
#pragma once

#define JOB_MOUNT_VARIABLE "SUBLET_JOB_MOUNT" /* Set for processes inside a job, and no others. */

#define FILES_SCRIPT "script"
#define FILES_AGENT "agent"
#define FILES_LODGING "lodging" /* A Lodging, for message_load(). */
#define FILES_SCRATCH "tmp"
#define FILES_RUN "run" /* The user's own, for the next two. */

#define RUN_AGENT_SOCKET "agent.sock"
#define RUN_STEPS "steps" /* On the head: frames of the StepRecords of this attempt. */
