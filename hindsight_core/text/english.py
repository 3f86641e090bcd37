"""Word lists that the English stemmer lacks."""

STOP_WORDS = frozenset(
    """
    a about above after again all also am an and any are as at be because been before being between both but by can
    could d did didn do does doesn doing don during each for from further had has have having he her here hers herself
    him himself his how i if in into is isn it its itself just ll m me might more most my myself no nor not of on once
    only or other our ours ourselves over own please re s same shall she should so some such t than that the their
    theirs them themselves then there these they this those through to too until us ve very was wasn we were what when
    where which while who whom whose why will with would you your yours yourself
    """.split()  # noqa: SIM905
)

_IRREGULAR = """
    become:became begin:began,begun break:broke,broken bring:brought build:built buy:bought catch:caught
    child:children choose:chose,chosen come:came draw:drew,drawn drink:drank drive:drove,driven eat:ate,eaten
    fall:fell,fallen feel:felt fight:fought find:found fly:flew,flown foot:feet forget:forgot,forgotten
    get:got,gotten give:gave,given go:went,gone,goes grow:grew,grown hear:heard hold:held keep:kept know:knew,known
    lose:lost make:made man:men meet:met pay:paid person:people ride:rode,ridden run:ran say:said see:saw,seen
    sell:sold send:sent sing:sang,sung sit:sat sleep:slept speak:spoke,spoken spend:spent stand:stood
    steal:stole,stolen swim:swam take:took,taken teach:taught tell:told think:thought throw:threw,thrown tooth:teeth
    understand:understood wake:woke wear:wore,worn win:won woman:women write:wrote,written
"""
BASE_FORMS = {
    form: base for base, forms in (item.split(":") for item in _IRREGULAR.split()) for form in forms.split(",")
}
