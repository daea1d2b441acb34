"""`pfc demo` and the console's playground: scripted histories, honest and not, played with the real code.

`stage` says what a scenario is, and `chain`, `authority`, `evidence` and `private` hold the scenarios. They call
the tools of `stubs` and `office_server`, and damage copies of the ledger with `forgery`. `demo` plays them all,
takes the `measures`, and writes the `results`. Every result is observed in the run that reports it.
"""
