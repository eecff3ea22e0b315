# SPDX-License-Identifier: GPL-2.0
"""Read what "sketch export" writes as its consumers do, and hold it to "show" and "flame".

usage: exports.py SKETCH CHECK ARGUMENT...
"""
import base64
import collections
import json
import re
import subprocess
import sys
import tempfile

from google.protobuf import json_format
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

# Each takes a run of "show", so only so many traces of a capture are compared slice by slice.
COMPARED = 8
ID_DIGITS = {'traceId': 32, 'spanId': 16, 'parentSpanId': 16}

Span = collections.namedtuple('Span', 'id parent name start ns has resource')


def sketch(*words):
    return subprocess.run([sys.argv[1], *words], check=True, stdout=subprocess.PIPE).stdout


def ask(*words):
    return json.loads(sketch(*words, '--json'))


def equal(got, wanted):
    assert got == wanted, f'got {got}, wanted {wanted}'


def plain(name):
    """Names are compared whether or not their printable characters are escaped."""
    return re.sub(r'\\x(20|3d|3e)', lambda found: chr(int(found[1], 16)), name)


def to_protobuf_json(fields):
    """Check the ways in which OTLP/JSON is stricter than protobuf's JSON, and convert its ids."""
    for key, value in fields.items():
        assert '_' not in key, key
        if key in ID_DIGITS:
            assert re.fullmatch('[0-9a-f]{%d}' % ID_DIGITS[key], value) and int(value, 16), value
            fields[key] = base64.b64encode(bytes.fromhex(value)).decode()
        elif key == 'kind':
            equal(type(value), int)
        elif key == 'intValue' or key.endswith('UnixNano'):
            equal(type(value), str)
    return fields


def value_of(value):
    if value.HasField('array_value'):
        return [value_of(item) for item in value.array_value.values]
    return getattr(value, value.WhichOneof('value'))


def attributes_of(message):
    found = {pair.key: value_of(pair.value) for pair in message.attributes}
    equal(len(found), len(message.attributes))
    return found


def traces_in(line):
    assert len(line) < 1 << 20
    request = json_format.ParseDict(json.loads(line, object_hook=to_protobuf_json),
                                    ExportTraceServiceRequest())
    traces = collections.defaultdict(list)
    for group in request.resource_spans:
        resource = attributes_of(group.resource)
        assert resource['service.name']
        for span in (span for scope in group.scope_spans for span in scope.spans):
            traces[span.trace_id].append(Span(
                span.span_id, span.parent_span_id, span.name, span.start_time_unix_nano,
                span.end_time_unix_nano - span.start_time_unix_nano, attributes_of(span), resource))
    return traces


def export(*words):
    """The traces by id, each a tree on one line, with its root first."""
    traces = {}
    for line in sketch('export', '--format', 'otlp', *words).splitlines():
        for trace, spans in traces_in(line).items():
            assert trace not in traces
            ids = {span.id for span in spans}
            equal(len(ids), len(spans))
            equal([span.parent for span in spans if span.parent not in ids], [b''])
            assert all(span.name and span.ns >= 0 for span in spans)
            traces[trace] = sorted(spans, key=lambda span: bool(span.parent))
    assert traces
    return traces


def is_whole(root):
    return not root.has['sketch.partial'] and not root.has['sketch.unfinished']


def compare_slice(span, piece, has_parent):
    equal(span.ns, piece['end_ns'] - piece['start_ns'])
    equal(plain(span.has['sketch.tier']), plain(piece['tier']))
    equal(span.has.get('thread.id', 0), piece['tid'])
    equal(span.has.get('sketch.flags', []), piece['flags'])
    quality = span.has.get('sketch.link_quality')
    if 'guessed' in piece['flags']:
        equal(quality, 'guessed')
    elif 'folded' in piece['flags'] or piece['parent'] and not has_parent:
        equal(quality, 'unknown')
    elif 'inferred' in piece['flags']:
        equal(quality, 'inferred')
    else:
        assert quality in (('seen', 'unknown') if has_parent else (None,)), quality
    if piece['tier'].startswith('[remote'):
        assert span.resource['sketch.untraced'] and 'host.name' not in span.resource
    elif piece['tid']:
        equal(span.has.get('sketch.run_ns', 0), piece['run_ns'])


def compare(spans, shown):
    root = spans[0]
    equal(root.ns, shown['latency_ns'])
    marks = {mark: shown[mark] for mark in ('partial', 'unfinished', 'uncertain')}
    marks['folded'] = any('folded' in piece['flags'] for piece in shown['slices'])
    equal({mark: root.has['sketch.' + mark] for mark in marks}, marks)
    equal(plain(root.name), plain(shown['path']) + ''.join(f' [{m}]' for m in marks if marks[m]))
    known = is_whole(root) and not shown['uncertain']
    equal(root.has.get('sketch.true_ns'), [t['true_ns'] for t in shown['tiers']] if known else None)
    by_slice = {span.has['sketch.slice']: span for span in spans[1:]}
    equal(len(spans) - 1, len(shown['slices']))
    for piece in shown['slices']:
        span = by_slice[piece['id']]
        equal(span.parent, by_slice.get(piece['parent'], root).id)
        equal(span.start - root.start, piece['start_ns'] - shown['start_ns'])
        compare_slice(span, piece, piece['parent'] in by_slice)


def check_traces(*files):
    traces = export(*files)
    shapes = [shape for shape in ask('show', *files)['shapes'] if not shape['background']]
    whole = [spans for spans in traces.values() if is_whole(spans[0])]
    equal(len(whole), sum(shape['count'] for shape in shapes))
    equal(sum(spans[0].ns for spans in whole), sum(shape['total_ns'] for shape in shapes))
    equal(sum(spans[0].has['sketch.uncertain'] for spans in whole),
          sum(shape['uncertain'] for shape in shapes))
    assert len(traces) - len(whole) >= sum(shape['partial'] for shape in shapes)
    pieces = collections.Counter(spans[0].has['sketch.id'] for spans in traces.values())
    uncut = [spans for spans in traces.values() if pieces[spans[0].has['sketch.id']] == 1]
    rare = [spans for spans in uncut if not is_whole(spans[0]) or spans[0].has['sketch.folded']]
    for spans in rare[:COMPARED] + uncut[::len(uncut) // COMPARED + 1]:
        compare(spans, ask('show', *files, '--sketch', spans[0].has['sketch.id'])['sketches'][0])

    shown = ask('show', *files, '--slowest')
    listed = shown['sketches'] + shown['unfinished']
    slowest = export(*files, '--slowest') if whole or listed else {}
    equal(len(slowest), len(listed))
    for (trace, spans), one in zip(slowest.items(), listed):
        equal(spans, traces[trace])
        compare(spans, one)


def check_choices(file):
    roots = {trace: spans[0] for trace, spans in export(file).items()}
    middle = sorted(roots.values(), key=lambda root: root.ns)[len(roots) // 2]
    shape, slow = middle.has['sketch.shape'], f'latency>{middle.ns}ns'
    for words, passes in (
            (['--where', slow], lambda root: root.ns > middle.ns),
            (['--shape', str(shape)], lambda root: root.has['sketch.shape'] == shape),
            (['--where', slow, '--where', f'shape={shape}'],
             lambda root: root.ns > middle.ns and root.has['sketch.shape'] == shape),
            (['--sketch', middle.has['sketch.id']], lambda root: root == middle)):
        wanted = {trace for trace in roots if passes(roots[trace])}
        assert len(wanted) < len(roots)
        equal(set(export(file, *words)), wanted)


def check_distinct(*files):
    ids = [trace for file in files for trace in export(file)]
    equal(len(set(ids)), len(ids))


def check_wall_clock(file):
    rows = map(json.loads, sketch('export', file, '--format', 'jsonl').splitlines())
    wanted = {(row['sketch'], row['time'], row['host']) for row in rows if row.get('whole')}
    roots = [spans[0] for spans in export(file).values() if is_whole(spans[0])]
    equal({(r.has['sketch.id'], r.start // 10**9, r.resource['host.name']) for r in roots}, wanted)


def check_joined(first, other):
    """The first host by name keeps its times and services; the traces are new ones."""
    def starts(traces):
        return {(span.start, span.resource['service.name']) for spans in traces.values()
                for span in spans[1:] if span.resource.get('host.name') == 'db'}

    alone, joined = export(first), export(first, other)
    equal(export(other, first), joined)
    assert not set(joined) & (set(alone) | set(export(other)))
    equal(starts(joined), starts(alone))
    crossing = [spans for spans in joined.values()
                if {span.resource.get('host.name') for span in spans} == {'web', 'db', None}]
    equal(len(crossing), 45)


def pprof(words, *options):
    with tempfile.NamedTemporaryFile() as file:
        file.write(sketch('export', '--format', 'pprof', *words))
        file.flush()
        done = subprocess.run(['go', 'tool', 'pprof', '-unit=ns', *options, file.name],
                              check=True, capture_output=True, text=True)
    equal(done.stderr, '')
    return done.stdout


def top(words, *options):
    text = pprof(words, '-top', '-nodefraction=0', '-nodecount=0', *options)
    rows = re.findall(r'^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)(?:ns)? +\S+% +(.*)$', text, re.M)
    return {plain(name): (int(flat), int(total)) for flat, total, name in rows}


def check_profile(*words):
    flame = ask('flame', *words)
    got, nodes = top(words), flame['nodes']
    equal(sum(flat for flat, _ in got.values()), flame['total_ns'])
    tiers = [node for node in nodes if node['frame'] == 'tier']
    assert flame['functions'] and tiers
    for item in flame['functions'] + tiers:
        name = plain(item['name'])
        own = sum(node['self_ns'] for node in nodes
                  if (node['name'], node['frame']) == (item['name'], item['frame']))
        equal((name, got.get(f"{name} ({item['frame']})") or got[name]),
              (name, (own, item['total_ns'])))
    equal(pprof(words, '-comments').splitlines()[1 + ('--shape' in words):], flame['notes'])
    kept = top(words, '-tagfocus=tier=^' + re.escape(tiers[-1]['name']) + '$')
    equal(sum(flat for flat, _ in kept.values()), tiers[-1]['total_ns'])


def check_stacks(*words):
    """Whole stacks, in each column of the folded format."""
    lines = sketch('export', '--format', 'folded', *words).decode().splitlines()
    columns = 1 + ('--slow-vs-fast' in words)
    rows = [line.replace('_[k]', '').rsplit(' ', columns) for line in lines]
    for column in range(columns):
        wanted, got = collections.Counter(), collections.Counter()
        for stack, *values in rows:
            wanted[plain(stack)] += int(values[column])
        for block in pprof(words, '-traces', f'-sample_index={column}').split('-----------+')[1:-1]:
            first, *callers = [line.strip() for line in block.splitlines()[2:]]
            ns, leaf = first.split(None, 1)
            frames = [re.sub(r' \((kernel|tier)\)$', '', name) for name in (leaf, *callers)]
            got[plain(';'.join(reversed(frames)))] += int(ns.removesuffix('ns'))
        assert +wanted
        equal(+got, +wanted)


globals()['check_' + sys.argv[2]](*sys.argv[3:])
