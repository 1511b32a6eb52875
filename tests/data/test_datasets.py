import pandas as pd
import pytest
import yaml

from pymoo_bn import BNError, list_datasets, load_dataset
from pymoo_bn.data.datasets import dataset_names

DIFFERENT_ROWS = {
    "australian",
    "cleve",
    "mofn-3-7-10",
    "segment",
    "waveform-21",
}  # see docs/datasets.md


def test_all_twenty_are_typed_and_credited():
    listing = list_datasets()
    assert len(listing) == 20 and listing["credit"].str.len().min() > 10
    assert listing.loc["german", ["rows", "numeric", "classes"]].tolist() == [1000, 7, 2]
    with pytest.raises(BNError, match="Did you mean 'chess'"):
        load_dataset("ches")


def fingerprint(data, numeric):
    """The rows, up to their order and the spelling of labels: a label becomes its count."""
    columns = [
        column.astype(float).round(4) if is_numeric else column.map(column.value_counts())
        for (_, column), is_numeric in zip(
            data.astype(str).fillna("").items(), numeric, strict=True
        )
    ]
    return sorted(zip(*columns, strict=True))


@pytest.mark.parametrize("name", dataset_names())
def test_agreement_with_the_reference_copies(shared, name):
    folder = shared / "datasets" / "paper"
    entry = yaml.safe_load((folder / "manifest.yaml").read_text())[name]
    ours = load_dataset(name)
    theirs = pd.read_csv(folder / f"{name}.csv", keep_default_na=False, na_values=[""])
    numeric = [column in entry["numeric"] for column in theirs]
    assert (ours.dtypes == "float64").tolist() == numeric
    assert (ours.columns[-1], ours["class"].nunique()) == ("class", entry["classes"])
    assert len(ours) == entry["rows"] + (name == "cleve")
    is_same = fingerprint(ours, numeric) == fingerprint(theirs, numeric)
    assert is_same == (name not in DIFFERENT_ROWS)
