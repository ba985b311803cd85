from splitproof.core.cli.main import main

main()
