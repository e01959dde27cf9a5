import subprocess
import sys

HEAVY = ["torch", "matplotlib", "ipywidgets", "sympy", "sklearn", "skfem", "pooch", "pyamg"]
HEAVY += ["scipy.stats", "scipy.signal"]


def loaded_by(statement):
    code = f"import sys; {statement}; print(*sys.modules)"
    return set(
        subprocess.run(
            [sys.executable, "-c", code], capture_output=True, text=True, check=True
        ).stdout.split()
    )


def test_the_import_alone_loads_no_library():
    assert not loaded_by("import rbfpde_lib; assert 'solve' in dir(rbfpde_lib)") & {
        "numpy",
        "scipy",
        "xarray",
    }


def test_the_public_names_load_no_heavy_library():
    loaded = loaded_by("from rbfpde_lib import *")
    assert "rbfpde_lib.forecasting.storage" in loaded and not loaded & set(HEAVY)
