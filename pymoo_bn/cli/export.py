"""Write a network in another format.

pymoo-bn export model.json -o model.bifxml
pymoo-bn export model.json --format dot
pymoo-bn export model.json -o model.sql --table customers --keep id
"""

import argparse
import sys

from pymoo_bn.cli.arguments import add_model
from pymoo_bn.errors import SettingError
from pymoo_bn.network.formats.registry import FORMATS, format_for
from pymoo_bn.support.files import write_text


def configure(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("-o", "--output", metavar="FILE", help="default: print")
    parser.add_argument(
        "--format", metavar="NAME", help=f"{', '.join(FORMATS)} (default: by the extension)"
    )
    parser.add_argument("--table", metavar="NAME", help="that the SQL reads (default: input)")
    parser.add_argument(
        "--keep", action="append", default=[], metavar="COLUMNS", help="for the SQL to pass on"
    )


def run(arguments: argparse.Namespace) -> None:
    from pymoo_bn.cli.inputs import column_words, network_from, require_outputs

    if not (arguments.output or arguments.format):
        raise SettingError("Say what to write: -o FILE, or --format NAME to print it.")
    require_outputs([arguments.output], [arguments.model])
    format = format_for(arguments.output or "", arguments.format, must_be_known=True)
    network, keep = network_from(arguments), list(map(str, column_words(arguments.keep)))
    text = format.text(network._parts(), table=arguments.table, keep=keep)
    if format.opening:  # The others hold no joint distribution that could be asked.
        network._queries.warn_of_misfit()
    if arguments.output:
        write_text(arguments.output, text)
    else:
        sys.stdout.buffer.write(text.encode("utf-8"))
