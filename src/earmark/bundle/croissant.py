"""An approved dataset in MLCommons' Croissant 1.0. It counts the clips, and names none."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from earmark.bundle import layout
from earmark.trust.entries import Approval
from earmark.trust.manifest import Sample

# The standard vocabulary. Readers compare it whole, so it has terms that are not used here.
_TERMS = (
    *("citeAs", "column", "equivalentProperty", "extract", "field", "fileObject", "fileProperty"),
    *("fileSet", "format", "includes", "isLiveDataset", "jsonPath", "key", "md5", "parentField"),
    *("path", "recordSet", "references", "regex", "repeated", "replace", "samplingRate"),
    *("separator", "source", "subField", "transform"),
)
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    **{term: f"cr:{term}" for term in _TERMS},
}
_COLUMNS = {
    "id": "The clip's path in the dataset's folder.",
    "label": "Its class.",
    "split": "train, val or test.",
    "audio_sha256": "The hash of its file.",
    "feature_sha256": "The hash of the features that a model reads.",
    "group": "What it shares with related clips, such as a speaker or a site.",
}


def describe(approval: Approval, samples: Sequence[Sample], licence: str | None) -> dict[str, Any]:
    """The description, as JSON values. Its one file is the manifest, by the approved hash."""
    return {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": approval.dataset,
        "description": (
            f"The {approval.size:,} labelled clips of approval {approval.index}, whose Merkle root "
            f"is {approval.root}. The dataset's curators hold the clips and the manifest."
        ),
        "identifier": f"urn:earmark:root:{approval.root}",
        "version": f"{approval.index + 1}.0.0",
        "datePublished": approval.time,
        "citeAs": f"{approval.dataset}, approval {approval.index}, root {approval.root}",
        "license": licence or "not stated",
        "distribution": [
            {
                "@type": "cr:FileObject",
                "@id": layout.MANIFEST,
                "name": layout.MANIFEST,
                "description": "A row for each clip. A bundle holds it only if its maker chose so.",
                "contentUrl": layout.MANIFEST,
                "encodingFormat": "text/tab-separated-values",
                "sha256": approval.manifest,
            }
        ],
        "recordSet": [_counts(samples), _clips(list(samples[0].fields()))],
    }


def _field(name: str, description: str, kind: str = "sc:Text") -> dict[str, Any]:
    named = {"@id": name, "name": name.partition("/")[2], "description": description}
    return {"@type": "cr:Field", **named, "dataType": kind}


def _counts(samples: Sequence[Sample]) -> dict[str, Any]:
    counts = Counter((sample.label, sample.split) for sample in samples)
    return {
        "@type": "cr:RecordSet",
        "@id": "counts",
        "name": "counts",
        "description": "How many clips each class has in each split.",
        "field": [
            _field("counts/label", "The class."),
            _field("counts/split", _COLUMNS["split"]),
            _field("counts/clips", "The number of clips.", "sc:Integer"),
        ],
        "data": [
            {"counts/label": label, "counts/split": split, "counts/clips": clips}
            for (label, split), clips in sorted(counts.items())
        ],
    }


def _clips(columns: Sequence[str]) -> dict[str, Any]:
    return {
        "@type": "cr:RecordSet",
        "@id": "clips",
        "name": "clips",
        "description": "The leaves of the Merkle tree.",
        "key": {"@id": "clips/id"},
        "field": [
            _field(f"clips/{name}", _COLUMNS[name])
            | {"source": {"fileObject": {"@id": layout.MANIFEST}, "extract": {"column": name}}}
            for name in columns
        ],
    }
