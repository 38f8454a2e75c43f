"""What the name of a column or variable says about whose sample a row is."""

import re
from typing import Literal

from cubefold.io.class_names import fold_name

Kind = Literal["subject", "identifier", "group", "attribute", "unknown"]

# Most trusted first.
PATIENT_NAMES = (
    *("patient", "patient id", "patient no", "subject", "subject id", "患者", "病人"),
    *(
        f"{who} {how}"
        for how in ("id", "no", "nr", "number", "code")
        for who in ("patient", "subject", "participant", "donor", "animal", "case")
    ),
    *("患者编号", "病人编号", "患者id", "病人id", "participant", "donor", "patient name"),
)
GROUP_NAMES = (*PATIENT_NAMES, "group", "groups", "group id", "分组", "case")

_TAG = "(s?(ids?|no|nr|num|number|code|name|index|idx|编号|号)?)"
_SUBJECT = re.compile(
    "(patient|subject|participant|donor|volunteer|person|individual|proband|animal|mouse|mice|rat"
    f"|患者|病人){_TAG}|case(id|no|nr|number|code)|mrn"
)
_IDENTIFIER = re.compile(
    "(specimen|sample|biopsy|slide|section|core|lesion|roi|image|file|field|plot|parcel|polygon"
    f"|tree|plant|leaf|样本|样品|标本){_TAG}|groups|groupids?"
)
# These may hold the class or the treatment just as well.
_GROUP = re.compile("group|case|分组")
# A "Patient label" may be an ID or a diagnosis, and a "Tissue block" is no kind of tissue.
_EITHER = re.compile(
    f"({_SUBJECT.pattern}|{_IDENTIFIER.pattern})label"
    "|(tissue|crop|cover|material|target)(sample|block|section|core|slide|slip|field|plot)"
)
_ID_WORDS = {"id", "ids", "uid", "uuid", "barcode", "编号"}
_CLASS_WORDS = re.compile("class|classes|label|labels|diagnosis|category|type|species|predicted")
_ATTRIBUTE_WORDS = re.compile(
    "age|sex|gender|weight|height|bmi|grade|stage|treatment|dose|date|time|timestamp|year|month|day"
    "|x|y|z|row|col|column|pixel|latitude|longitude|lat|lon|easting|northing|fold|split|role"
    "|replicate|rep|repeat|tissue|crop|material|target|cover"
    "|notes?|comments?|remarks?|年龄|性别|日期|备注"
)


def kind_of(name: str) -> Kind:
    """A subject, such as a patient; another identifier; a ``group``; or a fact that is neither."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=.)[(\[].*[)\]]$", " ", name)
    words = re.findall(r"[^\W_]+", fold_name(spaced))
    key = "".join(words)
    if _SUBJECT.fullmatch(key):
        return "subject"
    if _GROUP.fullmatch(key):
        return "group"
    if _EITHER.fullmatch(key):
        return "unknown"
    if any(map(_CLASS_WORDS.fullmatch, words)):
        return "attribute"
    if _IDENTIFIER.fullmatch(key) or _ID_WORDS.intersection(words):
        return "identifier"
    return "attribute" if any(map(_ATTRIBUTE_WORDS.fullmatch, words)) else "unknown"
