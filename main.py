from promptblocks.cli import main

main()
