from hindsight_core.cli import main

main(prog_name="hindsight-memory")
