#include "partitions/foreign_keys.h"

#include <errno.h>
#include <stdbool.h>

/* clang-format off */
static const char *const inert_site_keys[] = {
    /* Daemons and their addresses. */
    "BackupAddr", "BackupController", "CommunicationParameters", "ControlAddr", "ControlMachine",
    "MaxNodeCount", "ReconfigFlags", "ReturnToService", "SchedulerPort", "SlurmUser",
    "SlurmctldAddr", "SlurmctldHost", "SlurmctldParameters", "SlurmctldPort", "SlurmdParameters",
    "SlurmdPort", "SlurmdUser", "SrunPortRange", "TreeWidth",
    /* Authentication. */
    "AuthAltParameters", "AuthAltTypes", "AuthInfo", "AuthType", "CacheGroups", "CredType",
    "CryptoType", "GroupUpdateForce", "GroupUpdateTime", "JobCredentialPrivateKey",
    "JobCredentialPublicCertificate",
    /* Paths and logs. */
    "DebugFlags", "LogTimeFormat", "PluginDir", "SlurmSchedLogFile", "SlurmSchedLogLevel",
    "SlurmctldDebug", "SlurmctldLogFile", "SlurmctldPidFile", "SlurmctldSyslogDebug", "SlurmdDebug",
    "SlurmdLogFile", "SlurmdPidFile", "SlurmdSpoolDir", "SlurmdSyslogDebug", "StateSaveLocation",
    "TmpFS",
    /* Timeouts. */
    "BatchStartTimeout", "CompleteWait", "EioTimeout", "EpilogMsgTime", "GetEnvTimeout",
    "InactiveLimit", "KeepAliveTime", "MessageTimeout", "PrologEpilogTimeout", "SlurmctldTimeout",
    "SlurmdTimeout", "TCPTimeout", "UnkillableStepTimeout",
    /* Plugins. */
    "BcastExclude", "BcastParameters", "CheckpointType", "CoreSpecPlugin", "HashPlugin",
    "JobContainerType", "LaunchParameters", "LaunchType", "MpiDefault", "MpiParams",
    "PrEpParameters", "PrEpPlugins", "ProctrackType", "RoutePlugin", "SwitchParameters",
    "SwitchType", "TLSType", "TaskPlugin", "TaskPluginParam", "TopologyParam", "TopologyPlugin",
    /* Accounting stores and samplers. */
    "AccountingStorageBackupHost", "AccountingStorageExternalHost", "AccountingStorageHost",
    "AccountingStorageLoc", "AccountingStorageParameters", "AccountingStoragePass",
    "AccountingStoragePort", "AccountingStorageTRES", "AccountingStorageType",
    "AccountingStorageUser", "AccountingStoreFlags", "AccountingStoreJobComment",
    "AcctGatherEnergyType", "AcctGatherFilesystemType", "AcctGatherInterconnectType",
    "AcctGatherNodeFreq", "AcctGatherProfileType", "DefaultStorageHost", "DefaultStorageLoc",
    "DefaultStoragePass", "DefaultStoragePort", "DefaultStorageType", "DefaultStorageUser",
    "ExtSensorsFreq", "ExtSensorsType", "JobAcctGatherFrequency", "JobAcctGatherParams",
    "JobAcctGatherType", "JobCompHost", "JobCompLoc", "JobCompParams", "JobCompPass", "JobCompPort",
    "JobCompType", "JobCompUser", "MaxDBDMsgs",
    /* Scheduler tuning. */
    "EnforcePartLimits", "FastSchedule", "PreemptParameters", "SchedulerTimeSlice",
    "SelectTypeParameters",
    /* Priority tuning. */
    "FairShareDampeningFactor", "PriorityFlags", "PriorityParameters", "PriorityUsageResetPeriod",
    "PriorityWeightAssoc", "PriorityWeightTRES",
    /* Details of features that are refused where they are asked for. */
    "CpuFreqGovernors", "HealthCheckInterval",
    "HealthCheckNodeState", "InteractiveStepOptions", "PrologFlags", "RebootProgram",
    "ResumeFailProgram", "ResumeProgram", "ResumeRate", "ResumeTimeout", "ResvOverRun",
    "ScronParameters", "SuspendExcNodes", "SuspendExcParts", "SuspendExcStates", "SuspendProgram",
    "SuspendRate", "SuspendTimeout", "X11Parameters",
    NULL,
};

static const char *const inert_node_keys[] = {
    "BcastAddr", "Comment", "NodeAddr", "NodeHostname", "Port", "Reason",
    NULL,
};

static const char *const inert_partition_keys[] = {
    "ResumeTimeout", "SelectTypeParameters", "SuspendTimeout", "TRESBillingWeights",
    NULL,
};

static const char *const inert_gres_keys[] = {
    "CPUs", "Cores", "Links",
    NULL,
};
/* clang-format on */

struct refused_key {
    const char *name;
    const char *reason;   /* Follows "Sublet ". */
    const char *harmless; /* The values that pass, with "|" between them. So does an empty one. */
};

#define OFF "NO|0|FALSE|NONE"
#define NO_LIMIT "UNLIMITED|INFINITE|-1"

#define BY_GROUPS "admits users to a partition by Owner and AllowGroups alone"
#define NO_DEVICES "schedules only what nodes have: CPUs, memory and Gres"
#define NO_HOOKS "runs no site scripts or plugins"
#define NO_POWER "does not manage the power of nodes"
#define NO_SHARING "gives each job the CPUs that it asks for, and shares none"
#define NO_SUCH_RULE "does not enforce this rule"
#define NO_SYSTEM_SHARE "sets nothing aside for the system, so lower CPUs or RealMemory instead"
#define NO_SUCH_CHOICE "offers no choice here"

static const struct refused_key refused_site_keys[] = {
    { "AccountingStorageEnforce",
      "enforces its AccountName and QOSName lines, and reads no Slurm database", OFF },
    { "TrackWCKey", "has no workload keys", OFF },
    { "BurstBufferType", NO_DEVICES, "burst_buffer/none" },
    { "Licenses", NO_DEVICES, "" },
    { "CliFilterPlugins", NO_HOOKS, "" },
    { "Epilog", NO_HOOKS, "" },
    { "EpilogSlurmctld", NO_HOOKS, "" },
    { "HealthCheckProgram", NO_HOOKS, "" },
    { "JobSubmitPlugins", NO_HOOKS, "" },
    { "MCSPlugin", NO_HOOKS, "mcs/none" },
    { "NodeFeaturesPlugins", NO_HOOKS, "" },
    { "PlugStackConfig", NO_HOOKS, "" },
    { "PrioritySiteFactorPlugin", NO_HOOKS, "site_factor/none" },
    { "Prolog", NO_HOOKS, "" },
    { "PrologSlurmctld", NO_HOOKS, "" },
    { "ResvEpilog", NO_HOOKS, "" },
    { "ResvProlog", NO_HOOKS, "" },
    { "SlurmctldPrimaryOffProg", NO_HOOKS, "" },
    { "SlurmctldPrimaryOnProg", NO_HOOKS, "" },
    { "SrunEpilog", NO_HOOKS, "" },
    { "SrunProlog", NO_HOOKS, "" },
    { "TaskEpilog", NO_HOOKS, "" },
    { "TaskProlog", NO_HOOKS, "" },
    { "UnkillableStepProgram", NO_HOOKS, "" },
    { "UsePAM", NO_HOOKS, OFF },
    { "CpuFreqDef", NO_POWER, "" },
    { "GpuFreqDef", NO_POWER, "" },
    { "SuspendTime", NO_POWER, "INFINITE|NONE|-1" },
    { "SelectType", NO_SHARING, "select/cons_tres|select/cons_res" },
    { "AllowSpecResourcesUsage", NO_SYSTEM_SHARE, OFF },
    { "DisableRootJobs", NO_SUCH_RULE, OFF },
    { "MaxJobId", NO_SUCH_RULE, "67043328" },
    { "MaxStepCount", NO_SUCH_RULE, "40000" },
    { "MaxTasksPerNode", NO_SUCH_RULE, "512" },
    { "OverTimeLimit", NO_SUCH_RULE, "0" },
    { "PrivateData", NO_SUCH_RULE, "NONE" },
    { "RequeueExit", NO_SUCH_RULE, "" },
    { "RequeueExitHold", NO_SUCH_RULE, "" },
    { "VSizeFactor", NO_SUCH_RULE, "0" },
    { "FirstJobId", NO_SUCH_CHOICE, "1" },
    { "JobFileAppend", NO_SUCH_CHOICE, "0" },
    { "JobRequeue", NO_SUCH_CHOICE, "1" },
    { "KillOnBadExit", NO_SUCH_CHOICE, "0" },
    { "MailDomain", NO_SUCH_CHOICE, "" },
    { "PropagatePrioProcess", NO_SUCH_CHOICE, "0" },
    { "PropagateResourceLimits", NO_SUCH_CHOICE, "ALL" },
    { "PropagateResourceLimitsExcept", NO_SUCH_CHOICE, "NONE" },
    { "WaitTime", NO_SUCH_CHOICE, "0" },
    { "DownNodes", "uses each configured node whose executor runs", "" },
    { "FederationParameters", "runs one cluster", "" },
    { "FrontendName", "runs an executor on each node", "" },
    { 0 },
};

static const struct refused_key refused_node_keys[] = {
    { "CoreSpecCount", NO_SYSTEM_SHARE, "0" },
    { "CpuSpecList", NO_SYSTEM_SHARE, "" },
    { "MemSpecLimit", NO_SYSTEM_SHARE, "0" },
    { "CpuBind", NO_SUCH_CHOICE, "NONE" },
    { "State", "uses each configured node whose executor runs", "UNKNOWN|IDLE" },
    { 0 },
};

static const struct refused_key refused_partition_keys[] = {
    { "AllowAccounts", BY_GROUPS, "ALL" },
    { "AllowQos", BY_GROUPS, "ALL" },
    { "DenyAccounts", BY_GROUPS, "" },
    { "DenyQos", BY_GROUPS, "" },
    { "QOS", "gives a QOS to jobs, not to partitions", "N/A" },
    { "PowerDownOnIdle", NO_POWER, OFF },
    { "SuspendTime", NO_POWER, "INFINITE|NONE|-1" },
    { "OverSubscribe", NO_SHARING, "NO|FORCE:1" },
    { "Shared", NO_SHARING, "NO|FORCE:1" },
    { "AllocNodes", NO_SUCH_RULE, "ALL" },
    { "Alternate", NO_SUCH_RULE, "" },
    { "DisableRootJobs", NO_SUCH_RULE, OFF },
    { "ExclusiveTopo", NO_SUCH_RULE, OFF },
    { "ExclusiveUser", NO_SUCH_RULE, OFF },
    { "Hidden", NO_SUCH_RULE, OFF },
    { "MaxCPUsPerNode", NO_SUCH_RULE, NO_LIMIT },
    { "MaxCPUsPerSocket", NO_SUCH_RULE, NO_LIMIT },
    { "MinNodes", NO_SUCH_RULE, "0|1" },
    { "OverTimeLimit", NO_SUCH_RULE, "0|NONE" },
    { "ReqResv", NO_SUCH_RULE, OFF },
    { "RootOnly", NO_SUCH_RULE, OFF },
    { "CpuBind", NO_SUCH_CHOICE, "NONE" },
    { "LLN", NO_SUCH_CHOICE, OFF },
    { 0 },
};

static const struct refused_key refused_gres_keys[] = {
    { "Flags", NO_SUCH_CHOICE, "nvidia_gpu_env|CountOnly" },
    { "MultipleFiles", "finds the files of a MIG instance through NVML", "" },
    { 0 },
};

static const char *const no_inert_keys[] = { NULL };
static const struct refused_key no_refused_keys[] = { { 0 } };

static const struct {
    const char *const *inert;
    const struct refused_key *refused;
} keys_by_scope[] = {
    [SCOPE_SITE] = { inert_site_keys, refused_site_keys },
    [SCOPE_NODE] = { inert_node_keys, refused_node_keys },
    [SCOPE_NODE_SET] = { no_inert_keys, no_refused_keys },
    [SCOPE_PARTITION] = { inert_partition_keys, refused_partition_keys },
    [SCOPE_ACCOUNT] = { no_inert_keys, no_refused_keys },
    [SCOPE_QOS] = { no_inert_keys, no_refused_keys },
    [SCOPE_GRES] = { inert_gres_keys, refused_gres_keys },
};

static bool has_word(const char *const *words, const char *wanted)
{
    for (; *words; words++)
        if (g_ascii_strcasecmp(*words, wanted) == 0)
            return true;
    return false;
}

static int check_value(const struct refused_key *key, const char *value, struct error *err)
{
    g_auto(GStrv) harmless = g_strsplit(key->harmless, "|", -1);
    if (*value == '\0' || has_word((const char *const *)harmless, value))
        return 1;
    g_autofree char *alternative =
        harmless[0] ? g_strdup_printf(", or write %s=%s", key->name, harmless[0]) : g_strdup("");
    return error_set(err, ENOTSUP, "%s=%.80s is not supported: Sublet %s; remove it%s", key->name,
                     value, key->reason, alternative);
}

int foreign_key_check(enum scope scope, const struct setting *setting, struct error *err)
{
    for (const struct refused_key *key = keys_by_scope[scope].refused; key->name; key++)
        if (g_ascii_strcasecmp(key->name, setting->key) == 0)
            return check_value(key, setting->value, err);
    return has_word(keys_by_scope[scope].inert, setting->key);
}

void foreign_keys_offer(enum scope scope, struct spelling *spelling)
{
    for (const struct refused_key *key = keys_by_scope[scope].refused; key->name; key++)
        spelling_offer(spelling, key->name);
    for (const char *const *name = keys_by_scope[scope].inert; *name; name++)
        spelling_offer(spelling, *name);
}
