"""What columns' names suggest. All are matched in lower case."""

import re

_NUMBERED = r"([ _.-]?(id|no|nr|num|number|name|code|index|idx|key))?"
_MONTH = r"jan|feb|m[aä]r|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz]"

LABEL = re.compile(r"labels?|class(es|[ _.-]?(label|name|val|value|id))?|target|category|y")
OUTCOME = re.compile(r"(activity|gesture|fault|outcome|diagnosis)([ _.-]?(id|type|name))?")
SUBJECT = re.compile(
    rf"(subj(ect)?|person|participant|patient|user|volunteer|animal|athlete|speaker)s?{_NUMBERED}"
    rf"|[sp]id|groups|group(?=.){_NUMBERED}"  # "group" alone is as often a treatment.
)
SESSION = re.compile(rf"(session|visit|run|experiment){_NUMBERED}")
RECORDING = re.compile(
    rf"(rec(ord(ing)?)?|series|seq(uence)?|trial|segment|instances?|case|take|file){_NUMBERED}"
    r"|((sample|unique|ts)[ _.-]?)?id"
)
CHANNEL = re.compile(
    rf"(ch|chan|channel|sensor|axis|variable|signal|kind|feature|dim(ension)?|lead){_NUMBERED}"
)
INDEX = re.compile(r"unnamed: \d(\.\d)?|index|level_0|row([ _.-]?id)?")
# What is known of a series in any study, and so is no sure label.
CIRCUMSTANCE = re.compile(
    r"(age|sex|gender|height|weight|year|month|week|day|hour|site|station|store|location|device|"
    rf"machine|unit|batch|block|fold|split|set|sample|item|name|count|n|no|nr|number){_NUMBERED}"
    r"|.*[ _.-](id|no|nr|number|index)"
)

_CLOCK = r"date|seconds|(date|elapsed)?.?time.?(stamp|step|point)?s?"
TIME = re.compile(rf"({_CLOCK})([ _(\[]+([mnuµ]?s|sec\w*|milli\w*|min\w*|h|utc)\W*)?")
# These name other things too, such as a temperature.
MAYBE_TIME = re.compile(
    rf"({_CLOCK}|ts?)([ _(\[]\D*)?|step|frame|sample|tick|cycle|n|day|month|quarter|period"
)
COUNTER = re.compile(r".*(time|clock|stamp|count|epoch|millis|micros|packet|seq|index|tick).*")

# Of the names of a series' points, without their numbers.
COUNTS_TIME = re.compile(r"t|time|step|frame|point|h|hour|day|week|month|year|ms|sec|min|lag")
COUNTS_CHANNELS = re.compile(r"ch|chan|channel|sensor|axis")
COUNTS_COLUMNS = re.compile(r"|v|x|c|col|column|var|att|field")
CALENDAR = re.compile(rf"({_MONTH}|mon|tue|wed|thu|fri|sat|sun)[a-z]{{0,6}}\.?")

START = re.compile(r"(start|begin|from|onset)([ _(\[].*|time)?")
END = re.compile(r"(end|stop|to|offset)([ _(\[].*|time)?")
RATE = re.compile(r"fs|sr|srate|rate|sfreq|sampl(e|ing)_?(rate|freq(uency)?)")
