"""A machine for the stand-in of NVIDIA's libraries, which tests/fake_cuda/machine.h describes."""

import os
import shutil
import stat

from harness.testbed import build_tree

GPU_MAJOR = 195
FIRST_MINOR = 200

# For programs: `cuda` is the library, and `Buffer` some memory on the GPU.
PRELUDE = """\
import ctypes, hashlib, os, time

cuda = ctypes.CDLL("libcuda.so.1")
assert cuda.cuInit(0) == 0

class Buffer:
    def __init__(self, size, allocate=cuda.cuMemAlloc_v2):
        self.address, self.size = ctypes.c_size_t(), ctypes.c_size_t(size)
        assert allocate(ctypes.byref(self.address), self.size, 1) == 0

    def write(self, data):
        assert cuda.cuMemcpyHtoD_v2(self.address, data, self.size) == 0

    def read(self):
        data = ctypes.create_string_buffer(self.size.value)
        assert cuda.cuMemcpyDtoH_v2(data, self.address, self.size) == 0
        return data.raw

def work_until(name):
    buffer = Buffer(32)
    buffer.write(secret := os.urandom(32))
    while not os.path.exists(name):
        assert buffer.read() == secret
        time.sleep(0.005)
    assert buffer.read() == secret
"""


class FakeGpus:
    def __init__(self, testbed, *models):
        self.folder = testbed.make_folder("gpus")
        for name in "libcuda.so.1", "libnvidia-ml.so.1":
            shutil.copy(build_tree() / "tests/fake_cuda" / name, self.folder)
        self.set("log", "")
        self._add_device("nvidiactl", FIRST_MINOR - 1)
        for index, model in enumerate(models):
            self._add_device(f"nvidia{index}", FIRST_MINOR + index)
            self.set(f"model{index}", model)
            (self.folder / f"memory{index}").mkdir()
            (self.folder / f"memory{index}").chmod(0o777)

    def _add_device(self, name, minor):
        os.mknod(self.folder / name, stat.S_IFCHR, os.makedev(GPU_MAJOR, minor))
        (self.folder / name).chmod(0o666)

    def set(self, name, text=""):
        (self.folder / name).write_text(text)
        (self.folder / name).chmod(0o666)

    def steps(self):
        """Those taken so far, each as STEP@GPU, and with a "!" if it failed."""
        return " ".join((self.folder / "log").read_text().split())
