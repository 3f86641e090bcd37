"""What a name, such as `DB_PASSWORD_PROD` or `sort_key`, says about the value that it labels."""

import re
from enum import Enum, auto
from functools import lru_cache


class Label(Enum):
    PASSWORD = auto()
    """People choose it, so even a word in a sentence may be one."""
    CREDENTIAL = auto()
    """Whatever is assigned to it is secret."""
    AMBIGUOUS = auto()
    """The name has other senses, as `token` has. The value must be unlike a word or a number."""
    FAINT = auto()
    """The name mostly has other senses, as `key` has. The value must look generated."""
    DIGITS = auto()
    """A PIN or a one-time code."""


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_PASSWORD_ABROAD = (
    "passwort|kennwort|contraseña|clave de acceso|mot de passe|senha|wachtwoord|hasło|lösenord|salasana|adgangskode"
    "|passord|heslo|jelszó|şifre|parola|kata sandi|mật khẩu|пароль|كلمة المرور|كلمة السر|סיסמה|पासवर्ड|รหัสผ่าน"
    "|密码|密碼|口令|パスワード|비밀번호"
)
_ABROAD = {
    **dict.fromkeys(_PASSWORD_ABROAD.split("|"), Label.PASSWORD),
    **dict.fromkeys(("密钥", "秘钥", "密鑰", "金鑰", "令牌", "トークン", "토큰", "токен", "clave"), Label.AMBIGUOUS),
    **dict.fromkeys(("验证码", "驗證碼", "暗証番号", "인증번호"), Label.DIGITS),
}
CUE = re.compile(
    "|".join(_ABROAD) + "|pass|pw|psk|secret|token|key|cred|auth|cookie|pin|cv[vc]|otp|code|salt|sig|seed|sess|pat"
    "|appid|jwt|mnemonic"
)
"""In lower case, a part of every name that has a label."""

_HEADS = {
    **dict.fromkeys(("pass", "pwd", "pw", "psk", "mnemonic"), Label.PASSWORD),
    **dict.fromkeys(("secret", "secrets", "apikey", "apikeys"), Label.CREDENTIAL),
    **dict.fromkeys(word_set("token credential credentials creds auth authorization cookie cookies"), Label.AMBIGUOUS),
    **dict.fromkeys(word_set("sessionid jsessionid phpsessid"), Label.AMBIGUOUS),
    **dict.fromkeys(word_set("key keys tokens salt sig seed pat appid jwt"), Label.FAINT),
    **dict.fromkeys(word_set("pin pincode cvv cvc otp totp"), Label.DIGITS),
}
_ENDS_IN_PASSWORD = re.compile(
    f"(?:pass(?:words?|wd|phrase|code)|(?:db|store|key|root|user|admin|require|bind)(?:pass|pwd?)|{_PASSWORD_ABROAD})$"
)
_GLUED = re.compile("(.{2,})(token|secret|key|auth)")
_MAKES_CREDENTIAL = word_set(
    """
    api access secret private signing encryption account license licence master subscription auth refresh bearer
    session bot client app admin deploy shared preshared jwt oauth csrf xsrf security service hmac personal
    """
)
_MAKES_CODE = word_set("verification security recovery backup sms mfa otp pin authentication")
# With one of these before it, the word has another sense.
_OTHER_SENSE = {
    "token": word_set(
        """
        page next continuation pagination cursor sync max min per first last stop start end eos bos pad unk sep cls
        mask special unexpected expected unrecognized unknown illegal design cancellation cancel idempotency from to
        """
    ),
    "key": word_set(
        """
        sort partition foreign cache idempotency routing public pub publishable host object s3 project issue row hash
        range group index unique lookup map dict storage state context config meta metadata input output memory text
        content message field column query translation i18n hot short dedup shard lock redis ssh gpg recv
        """
    ),
    "pass": word_set("first second last one single two multi low high band render forward backward boarding season"),
    "pin": word_set("led gpio reset data clock input output digital analog sensor button"),
}
# With one of these after it, the name is of something about the secret.
ABOUT_A_SECRET = word_set(
    """
    file files path dir url uri endpoint name names id ids arn ref type kind format field fields header prefix suffix
    param label prompt hint placeholder description title message msg text error errors length len size count limit
    budget usage min max age ttl timeout expiry expires expiration lifetime at date time seconds days policy strength
    required enabled disabled reset changed hasher algorithm encryption method mode provider manager store helper
    authentication validator validators regex re pattern env var stdin command address symbol version index domain
    user username email host port scope scopes class fingerprint input link button page form
    """
)
_VARIANT = re.compile(r"v?\d+|prod|production|staging|stage|dev|test|live|old|new|base|data|value|string|confirm\w*")
_WORD = re.compile(r"[A-Z]+\d*(?![a-z])|[A-Z]?[a-z]+\d*|\d+")
_LONGEST_NAME = 80


def label_of(name: str, word_before: str = "") -> Label | None:
    """`word_before` may be part of the name, as in "API key", or may only be the sentence around it."""
    return _label_of(name[-_LONGEST_NAME:], word_before.lower())


@lru_cache(maxsize=4_096)
def _label_of(name: str, word_before: str) -> Label | None:
    lowered = name.lower()
    if abroad := next((label for word, label in _ABROAD.items() if lowered.endswith(word)), None):
        return abroad
    words = words_of(name)
    for place in reversed(range(len(words))):
        if words[place] in ABOUT_A_SECRET:
            return None
        before = words[place - 1] if place else word_before
        if label := _head_label(words[place].rstrip("0123456789"), before, place > 0 and name.isupper()):
            if label is Label.AMBIGUOUS and lowered == "--token":
                return Label.CREDENTIAL
            is_head = all(map(_VARIANT.fullmatch, words[place + 1 :]))
            if is_head or (place and name.isupper() and label is not Label.DIGITS):
                return label
            return Label.AMBIGUOUS if label is Label.PASSWORD and len(words[place]) > 4 else Label.FAINT
    return None


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def _head_label(word: str, before: str, is_variable: bool) -> Label | None:
    """`is_variable` is for the likes of `STRIPE_KEY`: in the environment, a key is most often a secret one."""
    if _ENDS_IN_PASSWORD.search(word):
        return Label.PASSWORD
    if word not in _HEADS and (glued := _GLUED.fullmatch(word)):
        before, word = glued.groups()
        if before not in _MAKES_CREDENTIAL:
            return Label.AMBIGUOUS if word != "key" and before not in _OTHER_SENSE["token"] else None
    if before in _OTHER_SENSE.get(word, ()):
        return None
    if word in ("code", "codes"):
        return Label.DIGITS if before in _MAKES_CODE else None
    if word in ("key", "keys", "token") and before in _MAKES_CREDENTIAL:
        return Label.CREDENTIAL
    if word in ("key", "token") and is_variable and before != "primary":
        return Label.AMBIGUOUS if word == "key" else Label.CREDENTIAL
    return _HEADS.get(word)
