"""./run test gpu: the one check that needs a real GPU."""
