"""What every comparison rests on."""


def test_both_clusters_have_the_nodes_and_partitions_that_a_test_asks_for(make_pair):
    for cluster in make_pair(nodes=3, cpus=64):
        listing = cluster.output("bob", "sinfo", "-h", "-o", "%P %N %c %m %t")
        assert listing == "default_cpu* n[1-3] 64 128000 idle\nfoo n[1-2] 64 128000 idle"
