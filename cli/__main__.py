from banditgrid.cli.main import main

main()
