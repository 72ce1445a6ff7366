from dave.cli.main import main

main()
