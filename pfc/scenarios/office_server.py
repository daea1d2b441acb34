"""`python -m pfc.scenarios.office_server`, which client entries written from the manual of 0.1.0 may run."""

import runpy

if __name__ == "__main__":
    runpy.run_module("pfc.demo.office_server", run_name="__main__")
