# SPDX-License-Identifier: GPL-2.0
# The verdict on one case. $facts is what "incident" printed, and $answer what sketch did.
# $mined has the answers of "sketch mine", if it was asked, and $path ends in the case's name.
# Prints pass, fail, void or skip, then a reason, on one line; any further lines are details.

def fact(f): [$facts[] | f // empty];
def variant: fact(.variant)[0];
def expected: fact(.expect);

# As a whole word, so that "cpus 0" is not found in "cpus 0-3".
def names($word): $word == "" or test("(^|[^0-9a-z])\($word)($|[^0-9a-z,-]|[,-][^0-9])");
def is($want): .cause == $want.cause and .culprit == $want.culprit;

def omissions($want):
	(select($want.victim != "" and .victim != $want.victim) | "the victim is not \($want.victim)"),
	(select(.object | names($want.object) | not) | "the object is not \($want.object)"),
	($want.evidence[] as $word | select(.evidence | contains($word) | not)
		| "the evidence does not name \($word)");

def finding_errors:
	if variant == "control" then
		select(length > 0) | "a finding on a healthy machine"
	else
		(select(any(.cause == "chatter") and all(expected[]; .cause != "chatter"))
			| "chatter is blamed"),
		expected[] as $want
		| (select(any(.culprit == $want.innocent and .culprit != "")) | "the decoys are blamed"),
		  (if (expected | length) == 1 then .[:1] else . end | map(select(is($want)))
		   | if length == 0 then "wanted \($want.cause) of \($want.culprit)"
		     else .[0] | omissions($want) end)
	end;

# The two programs, and nobody else, lead in a fault. In a control they are not in the lead at all.
def pattern_errors:
	([expected[0] | .culprit, .victim] | sort) as $pair
	| (if $path | test("-traced[.a-z]*$") then "events" else "slices" end) as $source
	| $mined[]
	| ([.itemsets[0].items[]? | split(":")[0]] | unique) as $top
	| if .source != $source then
		"mine did not use the \($source)"
	elif (variant == "fault" and $top != $pair) or (variant != "fault" and $pair - $top == []) then
		"in windows of \(.window_ns / 1e6) ms the top pattern is of \($top)"
	else empty end;

def cluster_errors($want):
	(if variant == "control" then 1 else 2 end) as $groups
	| (map(.count) | add) as $all
	| if length != $groups then
		"wanted \($groups) clusters of \($want.path), not \(length)"
	elif $groups == 2 then
		max_by(.p50_ns)
		| (select(.count < $all / 40 or .count > $all / 10)
			| "the slow cluster has \(.count) of \($all), not 1 in 20"),
		  (select(any(.differs[]?; .feature == $want.feature) | not)
			| "the slow cluster does not differ by \($want.feature)")
	else empty end;

def verdict(errors):
	[errors] as $errors
	| if $errors == [] then "pass" else "fail \($errors | join("; "))", (.[] | tojson) end;

def contrary_gauges:
	fact(.gauge) | map(select((.value >= .bound) != (variant == "fault"))
		| "\(.name) is \(.value), on the wrong side of \(.bound)");

if fact(.skip) != [] then
	"skip \(fact(.skip)[0])"
elif fact(.done) == [] then
	"void the case did not run to its end"
elif variant == "fixed" then
	"skip only its throughput is wanted"
elif contrary_gauges != [] then
	"void \(contrary_gauges | join("; "))"
elif ($answer | length) != 1 then
	"fail sketch gave no answer"
elif (expected[0].path // "") != "" then
	expected[0] as $want
	| $answer[0].clusters | map(select(.path == $want.path)) | verdict(cluster_errors($want))
else
	$answer[0].findings | arrays // error("the answer has no findings[]")
	| verdict(finding_errors, pattern_errors)
end
