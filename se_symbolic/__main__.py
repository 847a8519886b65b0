import sys

from se_symbolic.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
