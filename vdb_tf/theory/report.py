"""Both decompositions of one joint, side by side."""

from dataclasses import asdict, dataclass
from typing import Any

from vdb_tf.theory.certificate import TOLERANCE
from vdb_tf.theory.decomposition import Decomposition, decompose
from vdb_tf.theory.information import Informations
from vdb_tf.theory.joint import Joint

MEASURES = ("BROJA (Eq. 8)", "Deficiency (Prop. 10)")


@dataclass(frozen=True)
class Comparison:
    joint: Joint
    mutual: Informations
    broja: Decomposition
    deficiency: Decomposition

    def terms(self) -> list[tuple[str, float, float]]:
        """For each term of Eq. 8, its name and its value in bits under each of `MEASURES`."""
        _, x, z = self.joint.names
        labels = {
            "unique_x": f"unique to {x}",
            "unique_z": f"unique to {z}",
            "shared": "shared",
            "synergy": "synergy",
        }
        return [(label, getattr(self.broja, term), getattr(self.deficiency, term)) for term, label in labels.items()]

    def as_json(self) -> dict[str, Any]:
        joint = self.joint
        return {
            "title": joint.title,
            "units": "bits",
            "target": joint.names[0],
            "sources": joint.names[1:],
            "shape": joint.p.shape,
            "symbols": joint.symbols,
            "total_weight": joint.total_weight,
            "mutual_information": asdict(self.mutual),
            "broja": asdict(self.broja),
            "deficiency": asdict(self.deficiency),
        }


def compare(joint: Joint, *, tolerance: float = TOLERANCE) -> Comparison:
    """Decomposes the joint by both measures, each certified to `tolerance` bits."""
    broja = decompose(joint.p, "broja", tolerance=tolerance)
    by_deficiency = decompose(joint.p, "deficiency", tolerance=tolerance)
    return Comparison(joint, Informations.of(joint.p), broja, by_deficiency)
