"""Compiles every kernel for 64-bit Arm: `make arm`. It runs none of that code.

Numba compiles only for this machine. So the detectors' tests are run with no feature of this
processor switched on, and LLVM then compiles each kernel's intermediate code again, for Arm.
"""

import gc
import importlib
import os
import pkgutil
import re
import sys
import tempfile

TESTS = ["tests/detectors", "tests/methods", "tests/kernels", "-q", "-k", "not test_contract"]
TRIPLES = ["aarch64-unknown-linux-gnu", "arm64-apple-darwin"]


def main():
    import llvmlite.binding as llvm
    import pytest

    from oddrows import kernels
    from oddrows.kernels.jit import Kernel

    pytest.main(TESTS)
    for module in pkgutil.walk_packages(kernels.__path__, "oddrows.kernels."):
        importlib.import_module(module.name)
    ours = [k for k in gc.get_objects() if isinstance(k, Kernel) and "oddrows" in k.__module__]
    reached = [k for k in ours if k._compiled is not None and k._compiled.signatures]

    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    for triple in TRIPLES:
        machine = llvm.Target.from_triple(triple).create_target_machine(opt=2)
        for kernel in reached:
            for code in kernel._compiled.inspect_llvm().values():
                # The x86 back end puts this in Numba's reference counts; here it is a plain call.
                code = code.replace("llvm.x86.atomic.sub.cc", "decrement").replace(" immarg", "")
                assert "llvm.x86" not in code, kernel.__name__
                module = llvm.parse_assembly(re.sub(r'"target-(cpu|features)"="[^"]*"', "", code))
                module.triple, module.data_layout = triple, str(machine.target_data)
                assert machine.emit_object(module)
    print(f"Compiled {len(reached)} of {len(ours)} kernels for {' and '.join(TRIPLES)}.")
    if missed := sorted(kernel.__name__ for kernel in ours if kernel not in reached):
        sys.exit(f"No test reached: {', '.join(missed)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ.update(NUMBA_CACHE_DIR=cache, NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="")
        main()
