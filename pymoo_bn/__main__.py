import sys

from pymoo_bn.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
