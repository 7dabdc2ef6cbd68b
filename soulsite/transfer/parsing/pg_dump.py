"""Reads the rows of a plain `pg_dump`, and writes the same form from a live database."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

import psycopg
from psycopg import sql

from soulsite.core.errors import Refusal, cause
from soulsite.transfer.parsing.archives import Member
from soulsite.transfer.parsing.json_records import MAX_RECORD_CHARS, as_text

BANNER = "-- PostgreSQL database dump"
CONNECT_SECONDS = 10

Row = dict[str, str | None]

_TABLE = r'(?:"?\w+"?\.)?"?(\w+)"?'
_CREATE = re.compile(rf"CREATE (?:UNLOGGED )?TABLE {_TABLE} \($", re.IGNORECASE)
_COPY = re.compile(rf"COPY {_TABLE} \((.*)\) FROM stdin;", re.IGNORECASE)
_INSERT = re.compile(rf"INSERT INTO {_TABLE}(?: \(([^)]*)\))?[ A-Z]* VALUES", re.IGNORECASE)
_TOKEN = re.compile(r"'((?:[^']++|'')*+)'|([^\s,()';]+)|([()])")
_ESCAPE = re.compile(r"(?:\\[0-7]{3})+|\\(.)")
_ESCAPED = dict(zip("bfnrtv", "\b\f\n\r\t\v", strict=True))


def is_dsn(text: str) -> bool:
    return text.strip().lower().startswith(("postgres://", "postgresql://"))


def rows(member: Member, tables: Collection[str]) -> Iterator[tuple[str, Row | None]]:
    """Each row of these tables, with its table. None stands for one that cannot be read."""
    created: dict[str, list[str]] = {}
    with as_text(member) as text:
        lines = (line.rstrip("\n") for line in iter(lambda: text.readline(MAX_RECORD_CHARS), ""))
        for line in lines:
            if found := _CREATE.match(line):
                columns = _until(");", lines, member.name)
                created[found[1]] = [
                    column.split()[0].strip('"') for column in columns if column.strip()
                ]
            elif found := _COPY.match(line):
                for data in _until("\\.", lines, member.name):
                    if found[1] in tables and data:
                        yield found[1], _row(_names(found[2]), map(_copied, data.split("\t")))
            elif found := _INSERT.match(line):
                statement = _statement(line[found.end() :], lines, member.name)
                names = _names(found[2]) if found[2] else created.get(found[1], [])
                for values in _tuples(statement) if found[1] in tables else ():
                    yield found[1], _row(names, iter(values))


def _cut_off(name: str) -> Refusal:
    return Refusal(f"{name} is cut off in a table, so nothing was imported. Run pg_dump again.")


def _until(end: str, lines: Iterator[str], name: str) -> Iterator[str]:
    for line in lines:
        if line.rstrip() == end:
            return
        yield line
    raise _cut_off(name)


def _statement(first: str, lines: Iterator[str], name: str) -> str:
    parts, quotes = [first], first.count("'")
    while quotes % 2 or not parts[-1].rstrip().endswith(";"):
        if (line := next(lines, None)) is None:
            raise _cut_off(name)
        parts.append(line)
        quotes += line.count("'")
    return "\n".join(parts)


def _tuples(statement: str) -> Iterator[list[str | None]]:
    values: list[str | None] = []
    for token in _TOKEN.finditer(statement):
        quoted, bare, bracket = token.groups()
        if bracket == ")":
            yield values
        if bracket:
            values = []
        else:
            values.append(
                quoted.replace("''", "'") if bare is None else None if bare == "NULL" else bare
            )


def _names(columns: str) -> list[str]:
    return [name.strip(' "').lower() for name in columns.split(",")]


def _row(names: list[str], values: Iterator[str | None]) -> Row | None:
    try:
        return dict(zip(names, values, strict=True))
    except ValueError:
        return None


def _copied(value: str) -> str | None:
    def unescaped(found: re.Match[str]) -> str:
        if found[1] is None:
            octets = bytes(int(octal, 8) % 256 for octal in found[0].split("\\")[1:])
            return octets.decode(errors="replace")
        return _ESCAPED.get(found[1], found[1])

    return None if value.rstrip() == "\\N" else _ESCAPE.sub(unescaped, value)


def copy_out(dsn: str, tables: Collection[str], path: Path) -> None:
    """Save those of the tables that exist, as they stand at one moment. It only reads."""
    try:
        with (
            psycopg.connect(dsn.strip(), connect_timeout=CONNECT_SECONDS) as database,
            path.open("wb") as out,
        ):
            database.read_only = True
            database.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
            database.execute("SET DateStyle = ISO; SET client_encoding = 'UTF8'")
            out.write(f"{BANNER}\n".encode())
            for table in tables:
                if database.execute("SELECT to_regclass(%s)", [table]).fetchall()[0][0]:
                    out.writelines(_table(database, table))
    except psycopg.OperationalError as error:
        raise Refusal(f"Cannot read that database: {_why(error)}.") from None
    except psycopg.errors.InsufficientPrivilege:
        raise Refusal("That database user may not read SyntH's tables.") from None
    except (psycopg.Error, ValueError):
        raise Refusal(
            "That address cannot be used. Write it as postgresql://user:password@host:5432/name, "
            "with any symbols in the password percent-encoded."
        ) from None
    except OSError as error:
        raise Refusal(f"Cannot keep a copy of the database: {cause(error)}.") from None


def _why(error: psycopg.OperationalError) -> str:
    """In our own words. The driver's can quote parts of a mistyped password."""
    causes = {
        "password": "the user name or the password is wrong",
        "does not exist": "the database or the user does not exist",
        "refused": "nothing listens at that host and port",
        "timeout": f"it did not answer within {CONNECT_SECONDS} seconds",
        "resolve": "its host name is unknown",
        "pg_hba": "its pg_hba.conf does not admit this machine",
    }
    return next(
        (why for sign, why in causes.items() if sign in str(error)), "the connection failed"
    )


def _table(database: psycopg.Connection[tuple[object, ...]], table: str) -> Iterator[bytes]:
    name = sql.Identifier(table)
    described = database.execute(sql.SQL("SELECT * FROM {} LIMIT 0").format(name)).description
    yield f"COPY {table} ({', '.join(c.name for c in described or ())}) FROM stdin;\n".encode()
    with database.cursor().copy(sql.SQL("COPY (SELECT * FROM {}) TO STDOUT").format(name)) as copy:
        yield from map(bytes, copy)
    yield b"\\.\n"
