"""Passwords that are known by their place: after a program's short flag, or among a function's arguments."""

import re
from collections.abc import Iterator

from hindsight_core.text.secrets.values import Span, is_stand_in

_ARGUMENT = r"""(?:\\?"([^"\n]{1,2000}?)\\?"|'([^'\n]{1,2000})'|([^\s"'`\\-][^\s"'`\\]{0,2000}))"""
_SAME_COMMAND = r"(?: |\\\n)(?:(?:[^\n|;]|\\\n){0,300}?\s)??"
_USER = r"[^\s:\"']{1,100}"

# The program, and what comes right before the password. In most other programs, -p is a port.
_FLAGS = {
    "mysql mysqldump mysqladmin mysqlimport mysqlsh mariadb mariadb-dump 7z 7za unrar": "-p",
    "sshpass": "-p ?",
    "mongo mongosh mongodump mongorestore mongoexport mongoimport cypher-shell cqlsh": "-p ",
    "docker podman helm az oc cf": r"login (?:[^\n|;]{0,200}? )??-p ",
    "sqlcmd bcp osql isql zip unzip mosquitto_pub mosquitto_sub ipmitool": "-P ",
    "redis-cli valkey-cli": "(?:-a|AUTH|auth) ",
    "ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami": "-w ",
    "curl": f"(?:-u ?|--user[ =]|--proxy-user )[\"']?{_USER}:",
    "smbclient rpcclient": r"-U ?[^\s%]{1,100}%",
    "sqlplus": r"\w{1,60}/(?=\S{1,200}@)",
    "htpasswd": r"-[a-zA-Z]{0,4}b[a-zA-Z]{0,4} \S{1,200} \S{1,100} ",
    "rabbitmqctl": r"(?:add_user|change_password) \S{1,100} ",
    "mysqladmin nmcli": "password ",
    "twine": "-p ",
    "vault": r"login (?=[\w.]{20})",
    "snmp-server": "community ",
    "openssl": "(?:-k |pass:)",
}
_STRING = r"""[bur]?(?:"([^"\n]{1,200})"|'([^'\n]{1,200})')"""
_OTHERS = {
    "jwt.": rf"jwt\.(?:sign|verify|encode|decode)\([^()\n]{{1,200}}?, ?{_STRING} ?[,)]",
    "identified": rf"(?i:(?:user|grant) [^\n]{{1,200}}?\sidentified (?:with \w{{1,40}} )?by) (?=['\"]){_ARGUMENT}",
    "securestring": rf"(?i:ConvertTo-SecureString (?:-String )?){_ARGUMENT}",
    "-stdin": rf"echo (?:-n )?{_ARGUMENT} ?\| ?[^\n|]{{0,200}}--password-stdin",
    "sudo -s": rf"echo (?:-n )?{_ARGUMENT} ?\| ?sudo -S",
    "chpasswd": rf"echo [\"']?{_USER}:([^\s\"']{{1,200}})[\"']? ?\| ?(?:sudo )?chpasswd",
    "machine ": r"machine \S{1,200}\s{1,9}login \S{1,100}\s{1,9}password (\S{1,200})",
    ":5432:": r"(?m:^[\w.*-]{1,200}:5432:[\w*-]{1,64}:[\w*-]{1,64}:(\S{1,200})$)",
    **{
        cue: rf"(?i:{name}) ?\((?:[^(),\n]{{1,200}}, ?){{1,2}}{_STRING} ?\)"
        for cue, name in [
            ("auth", r"(?:basic|digest)_?auth|\bauth ?=|\bauthenticate"),
            ("login", "login"),
            ("credential", "credentials?"),
            ("getconnection", "getconnection"),
        ]
    },
}
_PATTERNS = [
    *(
        (programs.split(), re.compile(rf"\b(?:{programs.replace(' ', '|')}){_SAME_COMMAND}{flag}{_ARGUMENT}"))
        for programs, flag in _FLAGS.items()
    ),
    *(([cue], re.compile(pattern)) for cue, pattern in _OTHERS.items()),
]


def in_commands(text: str, lowered: str) -> Iterator[Span]:
    for cues, pattern in _PATTERNS:
        if any(map(lowered.__contains__, cues)):
            for match in pattern.finditer(text):
                if match.lastindex and not is_stand_in(match[match.lastindex]):
                    yield match.span(match.lastindex)
