"""The tests of tests/e2e that say most about a second kernel and about cgroup v2.

Emulation is slow and uneven, so they are few, and none depends on a time limit of seconds.
"""

# flake8: noqa: F401
from test_checkpoint_across_nodes import test_a_connection_that_is_yet_to_be_accepted_is_there_again
from test_confinement import (
    test_a_job_that_outgrows_its_memory_ends_as_out_of_memory_and_says_so,
    test_jobs_get_different_cpus_and_cannot_widen_them,
    test_nothing_outlives_its_job,
)
from test_devices import (
    gpu_cluster,
    gpu_folder,
    test_a_guest_without_gpus_is_fenced_again_when_it_resumes,
    test_a_job_opens_its_own_gpus_and_no_others,
    test_a_job_that_asks_for_no_gpu_opens_none_but_every_other_device,
    test_a_new_executor_knows_which_gpus_are_taken_and_fences_outlive_the_old,
    test_an_owner_gets_a_guests_gpus_only_when_the_guest_is_gone,
)
from test_gpu_checkpoints import (
    make_site,
    test_a_job_resumes_on_another_gpu_of_its_model_and_on_no_other,
    test_the_memory_limit_makes_way_for_the_gpus_and_comes_back,
)
from test_limits import (
    test_a_fork_bomb_stops_at_its_limit_and_the_same_users_other_job_forks_on,
    test_a_resumed_job_has_no_swap_beyond_its_memory,
    test_peak_memory_counts_a_short_spike_and_no_page_cache,
)
from test_owner_memory import (
    make_tight_cluster,
    test_the_owner_starts_at_once_and_is_paused_until_the_guest_is_dumped,
)
from test_reclaim import (
    test_a_resumed_guest_is_held_to_its_limits_and_takes_signals,
    test_all_of_a_job_travels_and_it_sees_no_signal,
)
from test_recovery import (
    test_a_job_that_ends_while_both_daemons_are_dead_is_accounted,
    test_a_new_executor_takes_over_running_jobs_and_can_checkpoint_them,
)
