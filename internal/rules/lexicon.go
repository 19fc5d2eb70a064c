package rules

import "strings"

// class is as much of a word's part of speech as finding phrases needs.
type class uint8

const (
	content  class = iota // may be part of an entity
	article               // what stands before one is no noun
	function              // pronouns, prepositions, conjunctions, auxiliaries
	verb                  // and adverbs
	vague                 // nouns and adjectives that say nothing alone
)

var lexicon = func() map[string]class {
	words := map[string]class{}
	for stem := range strings.FieldsSeq(regularVerbs) {
		bare := strings.TrimSuffix(stem, "e")
		for _, form := range []string{stem, stem + "s", bare + "es", bare + "ed", bare + "ing"} {
			words[form] = verb
		}
	}
	for stem := range strings.FieldsSeq(actionVerbs) {
		bare := strings.TrimSuffix(stem, "e")
		for _, form := range []string{stem, stem + "s", bare + "es", bare + "ing"} {
			words[form] = verb
		}
	}
	for c, list := range [...]string{article: "a an the", function: functionWords, verb: otherVerbs, vague: vagueWords} {
		for word := range strings.FieldsSeq(list) {
			words[word] = class(c)
		}
	}
	return words
}()

const functionWords = `
about above across after against all along also although am among and another any are around as at be because been
before behind being below beneath beside besides between beyond both but by can cannot could despite did do does down
due during each either else etc even every except following for from further had has have having he hence her here hers herself
him himself his how however i if in inside instead into is it its itself just least less like many may might more most
much must near neither nor not now of off on once only onto or other others otherwise our out outside over own per
rather regarding same several shall she should since so some still such than that their them themselves then there thereby
therefore these they this those though through throughout thus to too toward towards under unless unlike until up upon
us versus very via was we were what when whenever where whereas whereby whether which while who whom whose why will
with within would yet you your`

// regularVerbs leaves out those whose forms are as often nouns or adjectives
// in medicine: increase, block, damage, discharge, test.
const regularVerbs = `
accompany account achieve act add address administer advise affect aim allow appear argue arise assess associate attempt
avoid await become believe belong bind call carry cause characterize choose come complain confirm consider consist
constitute contain contribute convert cover create define demonstrate depend describe detect determine develop diagnose
differ differentiate discuss distinguish employ enable ensure enter establish evaluate exclude exhibit exist expect
explain favor fail find fit follow give happen help identify imply improve include indicate induce inhibit initiate
invade involve know lead leave look lose maintain make manage manifest mean need note observe obtain occur offer
perform point predispose prefer present prevent produce promote provide raise reach receive recommend refer reflect
relieve remain remove represent require reserve resolve respond restore result reveal rule seem send serve show signal
spare start suffer suggest suspect take tend treat trigger undergo use warrant work worsen yield`

// actionVerbs have participles that belong in a phrase: "reduced reflexes".
const actionVerbs = `
abolish activate aid alter attack bring compress destroy dilate disrupt ease elevate enhance enlarge erode extend impair
infect injure inspect kill migrate mimic obstruct paralyze precipitate prolong protect radiate reduce relax release
replace reverse secrete shorten shrink stay stimulate strike suppress supply weaken widen`

const otherVerbs = `
accompanied accompanies alone already always applied applies began begin beginning begins brings brought called carried
carries characterised chosen classically clinically commonly considered currently especially essentially eventually
first forms found frequently gave generally get gets given go goes got identified identifies immediately implies initially
keep keeps known largely later led likely made mainly mostly never normally occurred occurring often particularly
possibly potentially preferred primarily probably rarely referred relatively said see seen shown simply sometimes
specifically subsequently taken together typically ultimately undergone underwent unlikely usually well blocks causing decreases increases lowers mark marks slows
delays falls lasts rises soon longer supplies cutting`

const vagueWords = `
able absence additional appointment care clinic department emergency lack medical office primary routine
 agent agents appropriate approach available best better boy case cases characteristic child children
choice classic clinical common concerning condition conditions consistent correct day days diagnosis different effective
evidence exam examination example false feature features female finding findings girl good history hours
important incorrect individual individuals initial main major male man management method months necessary next old one
option options part patient patients people person physical physician possible presence presentation probable reasonable
responsible role secondary setting sign signs similar specific statement statements step suggestive symptom
symptoms therapy time treatment true type types typical useful various way weeks woman women year years`

// Words that mark a kind of sentence.
var (
	contrasts = setOf("however but although though whereas unlike rather instead except unlikely neither nor not cannot never")
	// exceptions turn a question round: the option to choose is the one that does not fit.
	exceptions = setOf("except not false incorrect untrue wrong least never unlikely")
	// denials reverse what follows them.
	denials = setOf("not never cannot neither nor rather instead unlike except")
	whys    = setOf("why how")
	// connectives tie a sentence to the last one, and can be left off.
	connectives = setOf("thus hence therefore so however also but and additionally furthermore moreover")
	// carriers stand between an option's name and its verb: "Zinc deficiency causes".
	carriers = setOf("deficiency injury damage compression lesion lesions antibody antibodies deposits excess infection overdose poisoning mutations also")
	// adjectives are those whose endings do not show it.
	adjectives = setOf("acute black blue cold dark dry dull firm flat gray hard high hot large low mild moist pale red round severe sharp slow small smooth soft stiff swollen tender thick thin warm weak wet white wide yellow")
	periods    = setOf("hours days weeks months years")
	// leaning words open a sentence that needs the one before it.
	leaning = setOf("it its this these they their he she his her such then")
	// apparatus belongs to an answer key or a bibliography, not to reasoning.
	apparatus = setOf("ans answer answers ref refs reference references et edition ed pg page figure fig illustration textbook http https www")
	// clauseOpeners are where a long sentence can be cut.
	clauseOpeners = setOf("which whereas while because since although though but however unless whereby")
)

// Words by which descriptions and reports are read.
var (
	deniers    = setOf("no not without negative free")
	denialEnds = setOf("but however although though except in at on within to with from since there which is are")
	changes    = setOf("change changes changed longer")
	normals    = setOf("normal clear unremarkable intact")
	showing    = setOf("shows show demonstrates demonstrate reveals reveal")
	copulas    = setOf("is are appear appears remain remains")
	inferences = setOf("consistent compatible suggesting suggests suggestive indicating indicates representing represents reflecting reflects")
	// hedges mark a sentence that is unsure, or is about the study and not the patient.
	hedges = setOf("may might could possible possibly probable probably questionable versus cannot if recommend recommended correlate comparison compared prior consider view views obtained")
	// fillers stand beside a finding and are no part of its name.
	fillers = setOf("evidence signs sign definite visible visualized identified present seen noted again stable unchanged limits grossly otherwise typical")
)

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}
