/* Searches in the generated tables. */
#include "protocol/x11/schema/schema.h"

const X11Field *
x11_layout_find(const X11Layout *layout, const char *name)
{
	for (unsigned i = 0; i < layout->n_fields; i++)
		if (strcmp(x11_field_name(x11_layout_field(layout, i)), name) == 0)
			return x11_layout_field(layout, i);
	return NULL;
}

const char *
x11_enum_name(unsigned enumeration, uint32_t value)
{
	const X11EnumItem *items = &x11_enum_items[x11_enums[enumeration].first_item];

	for (unsigned i = 0; i < x11_enums[enumeration].n_items; i++)
		if (items[i].value == value)
			return x11_strings + items[i].name;
	return NULL;
}

const char *
x11_predefined_atom(uint32_t atom)
{
	return atom ? x11_enum_name(x11_atom_enum, atom) : NULL;
}
