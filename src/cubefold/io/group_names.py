"""What people call the column or variable that says whose sample it is, most trusted first."""

_USUAL = ("patient", "patient id", "patient no", "subject", "subject id", "患者", "病人")
_OTHERS = (
    *(
        f"{who} {how}"
        for how in ("id", "no", "nr", "number", "code")
        for who in ("patient", "subject", "participant", "donor", "animal", "case")
    ),
    *("患者编号", "病人编号", "患者id", "病人id", "participant", "donor", "patient name"),
)

PATIENT_NAMES = (*_USUAL, *_OTHERS)
# A bare "case" comes last, as it may only tell cases from controls.
GROUP_NAMES = (*_USUAL, "group", "groups", "group id", "分组", *_OTHERS, "case")
