from gpusub.cli import run

run()
