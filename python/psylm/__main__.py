from psylm.cli import program

program()
