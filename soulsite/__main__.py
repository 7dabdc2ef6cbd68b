from soulsite.cli import main

main()
