"""Learn a network from a table.

pymoo-bn fit chess --parameters lshade
pymoo-bn fit patients.csv --target diagnosis -o model.json
"""

import argparse
import sys

from pymoo_bn.cli.arguments import add_data, add_learning, learner_settings
from pymoo_bn.errors import DataError
from pymoo_bn.learning.registry import DEFAULT_PARAMETERS, DEFAULT_STRUCTURE


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="MODEL", help="save as .json, .xmlbif or .bif")
    parser.add_argument("--plot", metavar="FILE", help="draw the convergence as .png, .svg or .pdf")
    add_data(parser)
    add_learning(parser)


def run(arguments: argparse.Namespace) -> None:
    from pymoo_bn.cli import inputs, summary
    from pymoo_bn.learning.fit import fit_network
    from pymoo_bn.network.formats.registry import format_for
    from pymoo_bn.support.files import naming

    inputs.require_outputs(
        [arguments.output, arguments.plot], [arguments.data, arguments.structure]
    )
    if arguments.output:
        format_for(arguments.output, None)
    if arguments.plot:
        from pymoo_bn.plots.canvas import picture_format

        picture_format(arguments.plot)
    structure = inputs.structure_from(arguments.structure or DEFAULT_STRUCTURE)
    table, kinds = inputs.training_table(arguments)
    with naming(arguments.data, DataError):
        network = fit_network(
            table.frame,
            table.target,
            structure=structure,
            parameters=arguments.parameters or DEFAULT_PARAMETERS,
            seed=arguments.seed,
            progress=sys.stderr.isatty(),
            **kinds | learner_settings(arguments),
        )
    if arguments.output:
        network.save(arguments.output)
    summary.show_lines(
        summary.table_lines(arguments.data, table)
        + summary.column_lines(network)
        + summary.network_lines(network)
        + [("Saved", arguments.output or "")]
    )
    if arguments.plot:
        from pymoo_bn.plots.convergence import plot_convergence

        plot_convergence(network, arguments.plot)
        summary.show_lines([("Plot", arguments.plot)])
