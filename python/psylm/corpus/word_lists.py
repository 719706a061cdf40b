"""The words that the clause rules know. These lists are model-written."""


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


RELATIVIZERS = words("that which who whom")
FREE_HEADS = words(
    "what whatever whoever whichever who which how where when why wherever"
)
PRONOUN_HEADS = words(
    """something anything everything nothing someone anyone everyone somebody anybody
    everybody all one ones those"""
)
SUBJECT_PRONOUNS = words("i we you u he she they it")
# What may stand between a head and its clause.
CLAUSE_PUNCTUATION = words(", ( ) \" ” ' - – —")
PICKING_WORDS = words("only first last next every any same all")
ADVERBIAL_OPENERS = words(
    """whatever where when why how whose whereby wherein what if whether because as
    while since before after until till once although though unless so than like
    with"""
)
TIME_NOUNS = words(
    "time day night year week month morning evening afternoon moment minute second "
    "hour instant decade summer winter weekend today yesterday while"
)
# After these heads the gap is an adverbial ("the way I look") or absent ("the fact that
# she left"), unless the verb is one that takes them as its object.
ADVERBIAL_HEADS = TIME_NOUNS | words("way reason place extent degree fact case")
VERBS_TAKING_ADVERBIAL_HEADS = words(
    """spend waste have need choose give cite offer recommend like love visit enjoy find
    mention describe list provide want book forget take save lose"""
)
COMPLEMENT_HEADS = words(
    """idea belief claim evidence possibility chance decision point hope sense feeling
    notion view sign news impression doubt fear concern risk assumption suggestion
    indication warning argument conclusion proof thought realization knowledge
    understanding likelihood expectation opinion theory agreement guarantee
    confirmation assurance principle"""
)
INTRANSITIVES = words(
    """be go come happen occur arrive die live look seem appear exist become remain stay
    sit stand sleep fall rise talk listen wait belong depend rely consist emerge laugh
    agree arise travel lie last matter succeed fail participate compete prevail care
    focus rush hope presume suppose guess think decide intend tend respond react
    complain refer deal"""
)
# Verbs that seldom go without an object, so that its absence is a sign of a gap.
TRANSITIVES = words(
    """accept achieve acquire add adopt allocate begin bring build buy call carry catch
    cause choose cite collect consider contain create cut deliver describe deserve
    design develop discuss do earn eat elect employ encounter enjoy establish examine
    experience face file find forget forward generate get give hate have hire hold
    identify import include introduce invent keep like lose love make manufacture
    mention need observe obtain offer order own pay perform place possess prefer
    prepare produce propose provide publish purchase put quote raise read receive
    recommend reject request require save see seek select sell send share show spend
    store support take taste teach use visit want wear write"""
)
TWO_OBJECTS = words(
    "give send tell show offer ask teach pay owe bring hand lend sell charge cost "
    "grant award cause leave promise serve quote email fax"
)
NAMING_VERBS = words("call name consider label dub term deem")
# Before an infinitive, these verbs leave the gap to it: "the icing you want to add".
CONTROL_VERBS = words(
    "want expect try get plan wish start begin continue manage help learn arrange "
    "mean claim promise refuse like love prefer choose decide ask seek offer attempt"
)
# A clause after these holds the gap: "the book she said you wrote".
BRIDGE_VERBS = words(
    """say think believe know feel claim argue suggest admit insist realize realise
    assume suspect expect fear swear reckon note explain wonder mean wish hope
    presume suppose guess imagine proclaim declare"""
)
TELLING_VERBS = words("tell convince remind assure inform warn persuade notify advise")
SUBORDINATORS = words("if unless because although though while once")
STATEMENT_OPENERS = words("that if whether how what why")
PREPOSITIONAL_VERBS = words(
    """speak_to speak_with speak_of speak_about speak_at work_with work_for work_on
    work_at work_in hear_about hear_of hear_from know_of know_about read_about ask_for
    ask_about pay_for apply_for apply_to meet_with play_with lead_to point_to turn_to
    turn_into move_to move_into translate_to derive_from get_to get_into get_along
    feel_like taste_like sound_like write_about learn_about call_for search_for
    believe_in benefit_from suffer_from result_in contribute_to relate_to return_to
    run_into fight_for vote_for build_on draw_on switch_to start_with begin_with
    end_with show_up help_out work_out end_up turn_out give_up hang_out account_for
    count_on interact_with identify_with struggle_with"""
)
OFTEN_STRANDED = words("about at with to for on in from of")
MEANS = words(
    "e mail e-mail email phone telephone fax hand post car bus train air sea boat "
    "plane foot chance accident mistake default far now then name way means"
)
DATES = TIME_NOUNS | words("end middle century percent % bce bc ad")
