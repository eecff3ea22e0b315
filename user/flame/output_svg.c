// SPDX-License-Identifier: GPL-2.0
/* One picture with no script and no link. Each frame's title gives its whole name and figures. */
#include <math.h>
#include <string.h>

#include "flame/flame.h"
#include "model/output.h"

#define WIDTH		1200
#define MARGIN		10
#define SPAN		(WIDTH - 2 * MARGIN)
#define ROW		17
#define TOP		88
#define LETTER		7.3	/* of a monospace font at 12 pixels */
#define NARROWEST	0.5

struct colour {
	const char *meaning;
	int red, green, blue;
};

enum { PROGRAM, LIBRARY, KERNEL, TIER, NOTE, WAKER, WAKER_KERNEL, COLOURS };

static const struct colour colours[COLOURS] = {
	{ "program", 250, 170, 90 }, { "C library", 245, 220, 140 },
	{ "kernel, marked _[k]", 150, 195, 235 },
	{ "tier", 170, 215, 160 }, { "no symbol", 215, 215, 215 },
	{ "waker, innermost frame first", 215, 175, 235 }, { "waker's kernel", 190, 190, 240 },
};

static const struct colour more = { "more time than in the fast sketches (+)", 245, 120, 100 };
static const struct colour less = { "less (-)", 120, 170, 240 };
static const struct colour same = { "the same", 232, 232, 232 };

static bool starts_character(char byte)
{
	return (byte & 0xc0) != 0x80;
}

static size_t count_characters(const char *text)
{
	size_t count = 0;

	for (; *text; text++)
		count += starts_character(*text);
	return count;
}

/* At most @most characters of an escaped name, which may still hold two that XML forbids. */
static void print_xml(FILE *out, const char *text, size_t most)
{
	for (; *text && (!starts_character(*text) || most--); text++) {
		if (!strncmp(text, "\xef\xbf\xbe", 3) || !strncmp(text, "\xef\xbf\xbf", 3)) {
			fprintf(out, "\\xef\\xbf\\x%02x", (unsigned char)text[2]);
			text += 2;
		} else if (strchr("<>&\"'", *text)) {
			fprintf(out, "&#%d;", *text);
		} else {
			fputc(*text, out);
		}
	}
}

static void print_label(FILE *out, double x, int y, const char *style, const char *text)
{
	fprintf(out, "<text x=\"%.1f\" y=\"%d\"%s>", x, y, style);
	print_xml(out, text, ~0UL);
	fputs("</text>\n", out);
}

static void print_box(FILE *out, double x, int y, double width, struct colour colour)
{
	fprintf(out,
		"<rect x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"%d\" fill=\"#%02x%02x%02x\"/>",
		x, y, width, ROW - 1, colour.red, colour.green, colour.blue);
}

/* By the part of its time that is extra. */
static struct colour colour_of_change(const struct flame *flame, const struct flame_node *node)
{
	double each_ns = (double)node->ns / max(flame->sketches, 1);
	double part = flame_excess_ns(flame, node->ns, node->base_ns) / each_ns;
	double strength = fmin(fabs(part), 1);
	const struct colour *end = part < 0 ? &less : &more;

	return (struct colour){
		.red = same.red + strength * (end->red - same.red),
		.green = same.green + strength * (end->green - same.green),
		.blue = same.blue + strength * (end->blue - same.blue),
	};
}

static struct colour colour_of(const struct flame *flame, const struct flame_node *node)
{
	if (flame->query.base)
		return colour_of_change(flame, node);
	if (node->frame == FLAME_KERNEL)
		return colours[node->of_waker ? WAKER_KERNEL : KERNEL];
	if (node->frame == FLAME_USER)
		return colours[node->of_waker ? WAKER : node->of_program ? PROGRAM : LIBRARY];
	if (node->of_waker && !flame->nodes[node->parent].of_waker)
		return colours[TIER];
	return colours[node->frame == FLAME_NOTE ? NOTE : TIER];
}

static double pixels(const struct flame *flame, __u64 ns)
{
	return (double)SPAN * ns / max(flame->nodes[0].ns, 1);
}

static void print_frame(FILE *out, const struct flame *flame, const struct flame_node *node, int y)
{
	double x = MARGIN + pixels(flame, node->offset_ns), width = pixels(flame, node->ns);
	const char *suffix = node->frame == FLAME_KERNEL ? "_[k]" : "";
	struct str share = strf(" %.1f%%", percent(node->ns, flame->nodes[0].ns));
	struct str figure = flame->query.base ?
		strf(" %s", excess_str(flame, node->ns, node->base_ns).text) : share;
	size_t room = fmax(width - 6, 0) / LETTER;
	size_t length = count_characters(node->name) + strlen(suffix);

	fputs("<g><title>", out);
	print_xml(out, node->name, ~0UL);
	fprintf(out, "%s: %s,%s", suffix, time_str(node->ns).text, share.text);
	if (flame->query.base)
		fprintf(out, ",%s in each sketch", figure.text);
	fputs("</title>", out);
	print_box(out, x, y, width, colour_of(flame, node));
	if (room >= 3) {
		fprintf(out, "<text x=\"%.1f\" y=\"%d\">", x + 3, y + 12);
		print_xml(out, node->name, length <= room ? length : room - 2);
		fprintf(out, "%s%s</text>", length <= room ? suffix : "..",
			length + strlen(figure.text) <= room ? figure.text : "");
	}
	fputs("</g>\n", out);
}

static void print_legend(FILE *out, const struct flame *flame)
{
	const struct colour changes[] = { more, same, less };
	const struct colour *shown = flame->query.base ? changes : colours;
	size_t count = flame->query.base ? ARRAY_SIZE(changes) :
		       flame->query.kind == FLAME_WAKERS ? COLOURS : WAKER;
	double x = MARGIN;

	for (size_t i = 0; i < count; i++) {
		print_box(out, x, 58, ROW - 1, shown[i]);
		print_label(out, x + ROW + 3, 70, "", shown[i].meaning);
		x += 2 * ROW + 3 + LETTER * strlen(shown[i].meaning);
	}
}

static void print_heading(FILE *out, const struct flame_view *view, int height)
{
	fprintf(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<svg xmlns=\"%s\" width=\"%d\" ",
		"http://www.w3.org/2000/svg", WIDTH);
	fprintf(out,
		"height=\"%d\" viewBox=\"0 0 %d %d\" font-family=\"monospace\" font-size=\"12\">\n",
		height, WIDTH, height);
	fputs("<style>g rect{stroke:#fff;stroke-width:.4} g:hover rect{stroke:#000}</style>\n", out);
	fputs("<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n", out);
	print_label(out, MARGIN, 24, " font-size=\"17\" font-weight=\"bold\"",
		    flame_title(view).text);
	print_label(out, MARGIN, 44, "", view->selection ? flame_subject(view).text :
		    "Width is time. A caller is below what it calls; from left to right is by name.");
	print_legend(out, view->flame);
}

void print_flame_svg(FILE *out, const struct flame_view *view)
{
	const struct flame *flame = view->flame;
	const struct flame_node *node, *end = flame->nodes + flame->count;
	size_t depth = 0, narrow = 0;
	int y;

	for (node = flame->nodes; node < end; node++) {
		if (pixels(flame, node->ns) >= NARROWEST)
			depth = max(depth, node->depth);
		else
			narrow += node->ns > 0;
	}
	y = TOP + depth * ROW;
	print_heading(out, view, y + (flame->notes.count + 3) * ROW + MARGIN);
	for (node = flame->nodes; node < end; node++)
		if (pixels(flame, node->ns) >= NARROWEST)
			print_frame(out, flame, node, y - node->depth * ROW);
	for (size_t i = 0; i < flame->notes.count; i++)
		print_label(out, MARGIN, y + (i + 2) * ROW + 4, "", flame->notes.items[i]);
	if (narrow)
		print_label(out, MARGIN, y + (flame->notes.count + 2) * ROW + 4, "",
			    strf("%zu frames are too narrow to draw.", narrow).text);
	fputs("</svg>\n", out);
}
