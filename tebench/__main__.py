import sys

from tebench.cli import main

sys.exit(main())
