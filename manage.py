#!/usr/bin/env python
"""`python manage.py COMMAND` is the same as `soulsite COMMAND`."""

from soulsite.cli import main

if __name__ == "__main__":
    main()
