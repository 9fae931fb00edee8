from sage_ext.study.cli import main

main(prog_name="sage-study")
