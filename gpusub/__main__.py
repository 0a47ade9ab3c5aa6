from gpusub.cli import main

main()
