#include <fcntl.h>
#include <ftw.h>
#include <sys/stat.h>

#include "common/file.h"
#include "sites.h"

/* The folder's name would be a pattern if it were not escaped. */
static int make_folder(void **state)
{
    *state = g_dir_make_tmp("sublet-[site]-XXXXXX", NULL);
    return *state ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *file, int type, struct FTW *walk)
{
    return remove(path);
}

static int remove_folder(void **state)
{
    g_autofree char *folder = *state;
    return nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static void write_bytes(const char *folder, const char *name, const char *data, size_t size)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    assert_int_equal(g_mkdir_with_parents(parent, 0700), 0);
    struct error err;
    assert_int_equal(file_write(AT_FDCWD, path, 0600, data, size, &err), 0);
}

static void write_text(const char *folder, const char *name, const char *text)
{
    write_bytes(folder, name, text, strlen(text));
}

static int load(const char *folder, struct site **site, struct error *err)
{
    g_autofree char *path = g_build_filename(folder, "main.conf", NULL);
    return site_load(path, site, err);
}

static void assert_load_fails(const char *folder, const char *place, const char *cause)
{
    struct site *site = NULL;
    struct error err;
    assert_true(load(folder, &site, &err) < 0);
    assert_contains(err.message, place);
    assert_contains(err.message, cause);
}

static void included_files_are_read_in_place_and_in_order(void **state)
{
    write_text(*state, "main.conf",
               "ClusterName=east\nNodeName=DEFAULT RealMemory=7\ninclude \"%c nodes\" # Ours.\n"
               "Include parts/*.conf\nInclude parts/*.none\n");
    write_text(*state, "east nodes", "NodeName=n1");
    write_text(*state, "parts/2.conf", "Include more/last\n");
    write_text(*state, "parts/1.conf", "PartitionName=first Nodes=n1\n");
    write_text(*state, "parts/more/last", "PartitionName=second Nodes=n1\n");
    autosite struct site *site = NULL;
    struct error err;
    assert_int_equal(load(*state, &site, &err), 0);
    assert_int_equal(site->nodes[0].memory_mib, 7);
    assert_int_equal(site->partition_count, 2);
    assert_string_equal(site->partitions[1].name, "second");
}

static void an_error_names_the_included_file(void **state)
{
    write_text(*state, "main.conf", NODES "Include more.conf\n");
    write_text(*state, "more.conf", "\n\nPartitionName=p Nodes=n9\n");
    assert_load_fails(*state, "/more.conf:3: ", "\"n9\"");
}

static void a_missing_file_is_blamed_on_its_include(void **state)
{
    assert_load_fails(*state, "cannot read ", "main.conf: No such file");
    write_text(*state, "main.conf", "\nInclude gone.conf\n");
    assert_load_fails(*state, "/main.conf:2: ", "gone.conf: No such file");
    write_text(*state, "main.conf", "Include gone/*.conf\n");
    assert_load_fails(*state, "/main.conf:1: ", "cannot list the folder");
    write_text(*state, "main.conf", "Include\n");
    assert_load_fails(*state, "/main.conf:1: ", "needs a file");
}

static void a_cycle_is_refused(void **state)
{
    write_text(*state, "main.conf", "Include sub/a.conf\n");
    write_text(*state, "sub/a.conf", "\nInclude ../main.conf\n");
    assert_load_fails(*state, "/a.conf:2: ", "includes itself");
}

/* Each file includes the next `fan_out` times. */
static void write_chain(const char *folder, int length, int fan_out)
{
    write_text(folder, "main.conf", "Include 0\n");
    for (int i = 0; i <= length; i++) {
        g_autoptr(GString) text = g_string_new("");
        for (int copy = 0; i < length && copy < fan_out; copy++)
            g_string_append_printf(text, "Include %d\n", i + 1);
        autofree char *name = xasprintf("%d", i);
        write_text(folder, name, text->str);
    }
}

static void runaway_includes_are_stopped(void **state)
{
    write_chain(*state, 20, 1);
    assert_load_fails(*state, "/15:1: ", "more than 16 deep");
    write_chain(*state, 12, 10);
    assert_load_fails(*state, "/11:", "more than 10000 files");
}

static void a_file_that_is_not_plain_text_is_told_so(void **state)
{
    write_bytes(*state, "main.conf", "\xff\xfeN\0o\0", 6);
    assert_load_fails(*state, "/main.conf:1: ", "UTF-16");
    write_bytes(*state, "main.conf", "\0N\0o", 4);
    assert_load_fails(*state, "/main.conf:1: ", "UTF-16");
    write_bytes(*state, "main.conf", "# a\n\0\0", 6);
    assert_load_fails(*state, "/main.conf:2: ", "binary");
}

static void a_gres_conf_beside_an_included_file_is_read_once(void **state)
{
    write_text(*state, "main.conf", "Include etc/slurm.conf\n");
    write_text(*state, "etc/gres.conf", "Name=gpu File=/dev/nvidia0\n");
    const char *const endings[] = { "", "Include gres.conf\n" };
    for (size_t i = 0; i < ARRAY_LENGTH(endings); i++) {
        autofree char *text =
            xasprintf("NodeName=n1 RealMemory=1 Gres=gpu\n" PARTITION "%s", endings[i]);
        write_text(*state, "etc/slurm.conf", text);
        autosite struct site *site = NULL;
        struct error err;
        assert_int_equal(load(*state, &site, &err), 0);
        assert_string_equal(site->nodes[0].gres[0].files[0], "/dev/nvidia0");
    }
    write_text(*state, "gres.conf", "\nNodeName=n1 File=/dev/nvidia1\n");
    assert_load_fails(*state, "gres.conf:2", "names no resource");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(included_files_are_read_in_place_and_in_order, make_folder,
                                        remove_folder),
        cmocka_unit_test_setup_teardown(an_error_names_the_included_file, make_folder,
                                        remove_folder),
        cmocka_unit_test_setup_teardown(a_missing_file_is_blamed_on_its_include, make_folder,
                                        remove_folder),
        cmocka_unit_test_setup_teardown(a_cycle_is_refused, make_folder, remove_folder),
        cmocka_unit_test_setup_teardown(runaway_includes_are_stopped, make_folder, remove_folder),
        cmocka_unit_test_setup_teardown(a_file_that_is_not_plain_text_is_told_so, make_folder,
                                        remove_folder),
        cmocka_unit_test_setup_teardown(a_gres_conf_beside_an_included_file_is_read_once,
                                        make_folder, remove_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
