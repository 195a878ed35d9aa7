import sys

from bugmatrix.cli.main import main

sys.exit(main())
