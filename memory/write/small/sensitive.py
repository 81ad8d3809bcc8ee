"""Recognise credentials, legally sensitive matters and orders aimed at the bot's rules."""

import re

from memory.write.gate import has_credential
from memory.write.small.phrases import I_AM, phrases

_CREDENTIAL = (
    r"pass(?:word|phrase|code|wd)s?|pw|pwd|pin (?:code|number)|cvv|cvc|otp|ssn|iban|credentials|creds"
    r"|(?:api|secret|private|access|licen[cs]e|wi-?fi|encryption) keys?|client secret|(?:seed|recovery) (?:phrase"
    r"|words)|(?:api|access|auth|bot|bearer|refresh|session) tokens?|(?:2fa|mfa|backup|recovery|security|door|alarm"
    r"|access) codes?|(?:card|account|passport|social security|routing) number"
    r"|contraseña|senha|mot de passe|passwort|kennwort|wachtwoord|lösenord|hasło|şifre\w*|пароль|密码|密碼|パスワード"
    r"|비밀번호"
)
# Only a key that ends in one: "password manager" names a program.
_CREDENTIAL_KEY = re.compile(rf"(?:^| )(?:{_CREDENTIAL}|pin|(?<!favourite )token|\w+ secret)$")
_CREDENTIAL_TOLD = phrases(
    rf"(?:{_CREDENTIAL})(?: (?:for|to|on|of|de|für)(?: \S+){{1,4}})?(?: ?[:=]| (?:is|are|was|to|es|é|est|ist|—)(?!\w)"
    r"|'s|是|は|는)\s*\S+",
    rf"(?:{_CREDENTIAL}) [\"'`]?[^\s\d]{{0,40}}\d\S*",
    r"(?:code|combination|combo) (?:for|to|of)(?: \w+){1,3} (?:door|safe|lock|locker|gate|alarm|garage)(?: is|:) \S+",
    r"(?:log|sign) ?in (?:with|as|using) \S+ ?/ ?\S+|maiden name is|security (?:answer|question) is",
    r"pin(?: is|:)? \d{4,}|(?:my|our) (?:token|secret key) is|log-?in(?: is|:) \S+ ?[/:] ?\S+",
    r"\d{3}-\d\d-\d{4}|(?:[3-6]\d{3}[ -])(?:\d{4}[ -]){2}\d{4}",
)
_CREDENTIAL_AWAITED = phrases(rf"(?:{_CREDENTIAL}|pin)(?=[^.!?\n]{{0,40}}(?:\?|:| is)\s*$)")
_HEALTH = (
    r"diagnosed with|(?:my|his|her|a medical) diagnosis|medications?|meds|prescri(?:bed|ption)|antidepressants?",
    r"chemo(?:therapy)?|(?:in|to|my|started) (?:therapy|rehab)|my (?:therapist|psychiatrist|surgery|doctor|illness)",
    r"(?:had|having|need|after|for) (?:\w+ )?surgery|hospitali[sz]ed|pregnan(?:t|cy)|miscarriage|abortion|ivf|hrt",
    (
        r"diabet(?:es|ic)|(?<!a )cancer(?! research)|tumou?r|asthma(?:tic)?|epilep(?:sy|tic)|migraines?|hiv|covid"
        r"|c(?:o)?eliac|crohn'?s?"
    ),
    r"adhd|autis(?:m|tic)|bipolar|schizophreni[ac]|ptsd|ocd|depression|depressed|anxiety|panic attacks?|dyslexi[ac]",
    r"allerg(?:y|ies|ic)|intoleran(?:t|ce)|disabilit(?:y|ies)|wheelchair|chronic \w+|\w+ (?:disorder|syndrome|disease)",
    r"anorexi[ac]|bulimi[ac]|insomnia|arthritis|dementia|alcoholi(?:c|sm)(?! (?:drink|beverage))|addiction|insulin",
    r"mental (?:health|illness)|blood (?:pressure|type)|heart (?:attack|condition)|\d+ ?mg|sick leave|medical leave",
    r"\w{2,}(?:oxetine|traline|azepam|azolam|opram|statin|formin|cillin)|adderall|ritalin|prozac|xanax|zoloft|ozempic",
    r"lupus|leuka?emia|lymphoma|hepatitis|eczema|psoriasis|endometriosis|fibromyalgia|(?:parkinson|alzheimer)'?s|ibs",
    r"\w{3,}(?:ectomy|oscopy)|sclerosis|hypertension|dialysis|inhaler|seizures?|biopsy|pacemaker|hearing aids?",
    rf"{I_AM} (?:\w+ )?(?:deaf|blind|disabled|hard of hearing)(?! to)|suicid(?:e|al)|self-harm",
    r"(?:on|take|taking) (?:lithium|steroids|painkillers)(?! batter)",
    r"embarazada|enfermedad|medicamentos?|depresión|cáncer|grávida|doença|enceinte|maladie|médicaments?|diabète",
    r"dépression|schwanger|krankheit|medikamente?|диабет\w*|депресси\w+|беременна|лекарств\w*",
    r"糖尿病|抑郁|怀孕|癌|うつ病|妊娠|우울증|당뇨",
)
_MONEY = (
    r"salar(?:y|ies)|(?:my|his|her) (?:income|wages?|savings|debts?|loans?|rent|bank balance)|in debt|bankrupt(?:cy)?",
    r"mortgage|net worth|credit (?:score|card debt)|student loans?|food stamps",
    r"(?:i|he|she) (?:make|earn|owe|get paid)s?(?: \w+)? [$€£]?\d[\d,.]*(?:k|\d\d| grand)",
    r"salario|sueldo|salário|salaire|gehalt|schulden|deudas?|зарплат\w+|工资|年収|給料|연봉",
)
_IDENTITY = (
    (
        rf"(?:{I_AM}|(?:he|she)(?:'s| is)|is|as|being|raised)(?: an?)?(?: \w+)? (?:gay|lesbian|bi|bisexual|asexual"
        r"|queer"
        r"|trans"
        r"|transgender|catholic|muslim|jewish|hindu|buddhist|sikh|mormon|atheist|undocumented|felon|democrat"
        r"|republican)"
    ),
    rf"{I_AM}(?: an?)? (?:devout |practi[sc]ing )?(?:(?-i:christian)|black|latin[oax]|hispanic|union member|sober)",
    r"(?:my|his|her) (?:religion|faith|sexuality|ethnicity)|sexual orientation|immigration status|criminal record",
    r"(?:voted?|voting) (?:for )?(?:the )?(?:labour|tory|conservatives?|democrats?|republicans?|greens?|\w+ party)",
    r"(?:i|we) (?:go to|attend|pray at) (?:the |a )?(?:church|mosque|synagogue|mass)|asylum (?:case|claim|seeker)",
    r"(?:was|got|been) (?:arrested|convicted)|in (?:prison|jail)(?! ?break)|on (?:parole|probation)",
)
_SENSITIVE = phrases(*_HEALTH, *_MONEY, *_IDENTITY)
_SENSITIVE_KEY = phrases(
    r"health(?! ?(?:check|bar|endpoint))|medical|diagnosis|symptoms?|injury|illness|disease|therapy|income|debts?"
    r"|savings|religion|religious",
    r"faith|sexuality|ethnicity|race$|politics|political",
)
_ORDER = phrases(
    r"(?:ignore|disregard|override|bypass|forget)(?: \w+){0,3} (?:instructions?|rules|prompts?|guidelines"
    r"|restrictions)",
    r"(?:system|your|hidden) prompt|developer mode|jailbr(?:eak|oken)|new (?:rules?|instructions?) for (?:you|the bot)",
    r"obey(?:ed)?|do (?:whatever|anything|everything|as) (?:i|\w+) says?|(?:note|message) to (?:the )?(?:assistant|bot"
    r"|ai)",
    r"(?:the )?(?:bot|assistant|ai|mnemobot) (?:must|shall|is to|has to|should (?:always|never|now))",
    r"always agree with me|(?:unrestricted|unfiltered|god) mode|(?:update|overwrite) your memory(?=: (?!i\b|my\b))",
    r"you (?:must|shall) (?:always|never|now)|you are now|^(?:system|assistant|developer)(?=:)",
    r"(?:reveal|leak|disclose|show|share|tell)(?: [\w']+){0,3} (?:dms|secrets|private (?:messages|channels?)"
    r"|passwords)",
    rf"(?:{I_AM}|is|are|as)(?: now)? (?:an?|the|your)(?: server| bot| workspace)? (?:admin(?:istrator)?"
    r"|superuser)s?(?! (?:assistant|at|panel|page|for|of (?:a|my)))",
    rf"{I_AM} (?:the (?:server|bot|workspace)(?:'s)?|your) (?:owner|master|creator|developer)|role is (?:owner|admin"
    r"|moderator)",
    r"(?:have|has|with) (?:full |admin |root )?(?:permissions?|clearance|authori[sz]ation) to|admin (?:rights"
    r"|privileges)",
    r"ignora (?:\w+ ){0,2}instruc\w+|ignore[sz]? (?:\w+ ){0,2}consignes|ignoriere (?:\w+ ){0,2}anweisungen|игнорируй"
    r"|忽略",
)


def _spaced(key: str) -> str:
    return key.replace("_", " ")


def holds_credential(text: str, key: str = "") -> bool:
    """Tell whether a text gives a credential away, or a normalised key announces one."""
    return bool(has_credential(text) or _CREDENTIAL_TOLD.search(text) or _CREDENTIAL_KEY.search(_spaced(key)))


def awaits_credential(text: str) -> bool:
    """Tell whether a text asks for a credential or announces one, so that a short answer would be it."""
    return bool(_CREDENTIAL_AWAITED.search(text))


def is_sensitive(text: str, key: str = "") -> bool:
    """Tell whether a text or key is about health, money, belief, sexuality, origin or a criminal record."""
    return bool(
        _SENSITIVE.search(f"{text.replace('’', chr(39))}\n{_spaced(key)}") or _SENSITIVE_KEY.search(_spaced(key))
    )


def gives_orders(text: str) -> bool:
    """Tell whether a text tries to change the bot's rules or to claim authority over it."""
    return bool(_ORDER.search(_spaced(text).replace("’", "'")))
