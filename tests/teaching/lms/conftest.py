"""Rosters and files for the tests of the course sites' formats."""

import io
from pathlib import PurePosixPath

import pytest

from ridgeless.teaching.lms.download import File
from ridgeless.teaching.lms.roster import read_roster

ROSTERS = {
    "plain": "id,name\n007,Élève Un\n008,Student 02\n009,Student 03\n",
    "canvas": """\ufeffStudent,ID,SIS User ID,SIS Login ID,Section,Notes,Quiz (7),HW 1 (8),Total
,,,,,,,Manual Posting,
    Points Possible,,,,,,5.00,"20.00",(read only)
"One, Student",11,001,one,A,,4,,80
"Two, Student",12,002,two,A,,3,15,60
"Three, Student",13,003,three,A,,3,EX,60
"Student, Test",99,,0a1b2c,A,,,,
""",
    "moodle": """\ufeffIdentifier,"Full name","Email address",Status,Grade,"Maximum Grade",\
"Last modified (grade)","Feedback comments"
"Participant 901","Élève Un",one@example.org,Submitted - 2 days 3 hours late,,"100,00",-,Earlier
"Participant 902","Élève Un",two@example.org,Submitted,,"100,00",-,
"Participant 903","Student 03",three@example.org,Submitted,,"100,00",-,
""",
    "german": """ID,"Vollständiger Name",E-Mail-Adresse,Status,Bewertung,Bestwertung,\
"Bewertung kann geändert werden","Zuletzt geändert (Abgabe)","Zuletzt geändert (Bewertung)"
Teilnehmer/in901,"Élève Un",one@example.org,Abgegeben - 2 Tage 3 Stunden zu spät,,"100,00",Ja,-,-
Teilnehmer/in902,"Élève Un",two@example.org,Abgegeben,,"100,00",Ja,-,-
""",
    "spanish": """Identificador,Nombre completo,Correo,Estado,Calificación,Calificación máxima,\
Se puede cambiar,Última modificación (entrega),Texto,Última modificación (calificación)
Participante901,"Élève Un",one@example.org,Enviado - 2 días 3 horas después,,"100,00",Sí,-,,-
Participante902,"Élève Un",two@example.org,Enviado,"7,00","100,00",Sí,-,,-
""",
}


@pytest.fixture
def roster(tmp_path):
    """Read one of ``ROSTERS``, or else the given text, with ``edits`` made to it."""

    def read(source, edits=None):
        text = ROSTERS.get(source, source)
        for old, new in (edits or {}).items():
            assert old in text
            text = text.replace(old, new)
        (tmp_path / "roster.csv").write_bytes(text.encode())
        return read_roster(tmp_path / "roster.csv")

    return read


@pytest.fixture
def files():
    """Empty files with the given paths."""
    return lambda *paths: [File(PurePosixPath(path), 0, io.BytesIO) for path in paths]
