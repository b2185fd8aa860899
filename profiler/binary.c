#include "profiler/binary.h"

#include <dwarf.h>

static const char *section_name(Elf *elf, size_t index)
{
	GElf_Shdr header;
	size_t names;

	if (index == SHN_UNDEF || elf_getshdrstrndx(elf, &names) ||
	    !gelf_getshdr(elf_getscn(elf, index), &header))
		return NULL;
	return elf_strptr(elf, names, header.sh_name);
}

static void read_symbols(struct binary *binary, const GElf_Shdr *header, Elf_Data *data)
{
	GElf_Sym entry;

	for (int i = 1; gelf_getsym(data, i, &entry); i++) {
		struct symbol symbol = {
			.name = elf_strptr(binary->elf, header->sh_link, entry.st_name) ?: "",
			.section = section_name(binary->elf, entry.st_shndx),
			.address = entry.st_value,
			.size = entry.st_size,
			.type = GELF_ST_TYPE(entry.st_info),
		};

		array__add_copy(binary->symbols, symbol);
	}
	binary->stripped &= header->sh_type != SHT_SYMTAB;
}

static void read_libraries(struct binary *binary, const GElf_Shdr *header, Elf_Data *data)
{
	GElf_Dyn entry;

	for (int i = 0; gelf_getdyn(data, i, &entry); i++) {
		if (entry.d_tag == DT_NEEDED)
			strings__add(binary->libraries,
				     elf_strptr(binary->elf, header->sh_link, entry.d_un.d_val));
	}
}

static void read_comments(struct binary *binary, const Elf_Data *data)
{
	const char *bytes = data->d_buf;

	for (size_t at = 0, length; bytes && at < data->d_size; at += length + 1) {
		length = strnlen(bytes + at, data->d_size - at);
		strings__printf(binary->comments, "%.*s", (int)length, bytes + at);
	}
}

static void read_section(struct binary *binary, Elf_Scn *section)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Shdr header;

	if (!data || !gelf_getshdr(section, &header))
		return;
	if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
		read_symbols(binary, &header, data);
	else if (header.sh_type == SHT_DYNAMIC)
		read_libraries(binary, &header, data);
	else if (!g_strcmp0(section_name(binary->elf, elf_ndxscn(section)), ".comment"))
		read_comments(binary, data);
}

struct binary *binary__open(const char *dir, const char *name, GError **error)
{
	g_autofree char *path = file__beneath(dir, name);
	g_autoptr(binary_t) binary = g_new0(struct binary, 1);

	binary->fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	binary->symbols = g_ptr_array_new_with_free_func(g_free);
	binary->libraries = strings__new(NULL);
	binary->comments = strings__new(NULL);
	binary->stripped = true;
	elf_version(EV_CURRENT);
	binary->elf = elf_begin(binary->fd, ELF_C_READ, NULL);
	if (!binary->elf || !gelf_getehdr(binary->elf, &binary->header)) {
		bad_input(error, "%s",
			  binary->fd < 0 ? "there is no such regular file" :
					   "it is not an ELF file");
		return NULL;
	}
	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));)
		read_section(binary, section);
	binary->dwarf = dwarf_begin_elf(binary->elf, DWARF_C_READ, NULL);
	return g_steal_pointer(&binary);
}

void binary__close(struct binary *binary)
{
	if (!binary)
		return;
	dwarf_end(binary->dwarf);
	elf_end(binary->elf);
	if (binary->fd >= 0)
		close(binary->fd);
	g_ptr_array_unref(binary->symbols);
	g_ptr_array_unref(binary->libraries);
	g_ptr_array_unref(binary->comments);
	g_free(binary);
}

/*
 * "buf1.lto_priv.0" and "main.constprop.0" are the symbol itself, renamed. "buf1.0" is a piece of
 * it, or a local variable of the same name.
 */
bool symbol__is(const char *symbol, const char *name)
{
	const char *suffix = g_str_has_prefix(symbol, name) ? symbol + strlen(name) : NULL;

	return suffix && (!*suffix || (*suffix == '.' && g_ascii_isalpha(suffix[1])));
}

const struct symbol *binary__symbol(const struct binary *binary, const char *name)
{
	for_each(const struct symbol, symbol, binary->symbols) {
		if (symbol->section && symbol->type != STT_FILE && symbol__is(symbol->name, name))
			return symbol;
	}
	return NULL;
}

static bool is_section(const struct binary *binary, size_t index, const char *name)
{
	return !g_strcmp0(section_name(binary->elf, index), name);
}

bool binary__has_section(const struct binary *binary, const char *name)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
		if (is_section(binary, elf_ndxscn(section), name))
			return true;
	}
	return false;
}

unsigned int binary__relocations_to(const struct binary *binary, const char *name)
{
	unsigned int count = 0;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
		Elf_Data *symbols;
		GElf_Sym symbol;
		GElf_Rel entry;

		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_REL)
			continue;
		symbols = elf_getdata(elf_getscn(binary->elf, header.sh_link), NULL);
		for (int i = 0; gelf_getrel(elf_getdata(section, NULL), i, &entry); i++)
			count += gelf_getsym(symbols, (int)GELF_R_SYM(entry.r_info), &symbol) &&
				 is_section(binary, symbol.st_shndx, name);
	}
	return count;
}

static bool next_unit(const struct binary *binary, Dwarf_CU **unit, Dwarf_Die *die)
{
	return binary->dwarf && !dwarf_get_units(binary->dwarf, *unit, unit, NULL, NULL, die, NULL);
}

/* Move @die on to the first of its siblings, itself included, that has @tag and @name. */
static bool seek(Dwarf_Die *die, int tag, const char *name)
{
	do {
		if (dwarf_tag(die) == tag && !g_strcmp0(dwarf_diename(die), name))
			return true;
	} while (!dwarf_siblingof(die, die));
	return false;
}

static bool find_child(Dwarf_Die *parent, int tag, const char *name, Dwarf_Die *child)
{
	return !dwarf_child(parent, child) && seek(child, tag, name);
}

GPtrArray *binary__producers(const struct binary *binary, const char *function)
{
	GPtrArray *producers = strings__new(NULL);
	Dwarf_CU *unit = NULL;
	Dwarf_Die die, child;

	while (next_unit(binary, &unit, &die)) {
		Dwarf_Attribute attribute;
		const char *producer =
			dwarf_formstring(dwarf_attr(&die, DW_AT_producer, &attribute));
		int language = dwarf_srclang(&die);

		if (producer &&
		    (!function || find_child(&die, DW_TAG_subprogram, function, &child)) &&
		    language != DW_LANG_Mips_Assembler && language != DW_LANG_Rust &&
		    !strings__has(producers, producer))
			strings__add(producers, producer);
	}
	return producers;
}

static void read_location(Dwarf_Die *die, struct variable *variable)
{
	Dwarf_Attribute location, indexed;
	Dwarf_Addr address = 0;
	Dwarf_Op *ops;
	size_t count;

	if (!dwarf_attr(die, DW_AT_location, &location) ||
	    dwarf_getlocation(&location, &ops, &count))
		return;
	for (size_t i = 0; i < count; i++)
		variable->in_pieces |= ops[i].atom == DW_OP_piece || ops[i].atom == DW_OP_bit_piece;
	if (count != 1)
		return;
	if (ops->atom == DW_OP_addr)
		address = ops->number;
	else if (dwarf_getlocation_attr(&location, ops, &indexed) ||
		 dwarf_formaddr(&indexed, &address))
		return;
	variable->placed = true;
	variable->address = address;
}

/* Under gcc's LTO, one unit describes a variable and another gives its address. */
bool binary__variable(const struct binary *binary, const char *name, struct variable *variable)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die top, die, type;
	bool found = false;

	*variable = (struct variable){ 0 };
	while (!variable->placed && !variable->in_pieces && next_unit(binary, &unit, &top)) {
		for (bool more = find_child(&top, DW_TAG_variable, name, &die); more;
		     more = !dwarf_siblingof(&die, &die) && seek(&die, DW_TAG_variable, name)) {
			Dwarf_Attribute attribute;
			Dwarf_Word size;

			found = true;
			if (dwarf_formref_die(dwarf_attr_integrate(&die, DW_AT_type, &attribute),
					      &type) &&
			    !dwarf_aggregate_size(&type, &size))
				variable->size = size;
			read_location(&die, variable);
		}
	}
	return found;
}

const char *binary__find_struct(const struct binary *binary, const char *glob)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die top, child;

	while (next_unit(binary, &unit, &top)) {
		for (int end = dwarf_child(&top, &child); !end;
		     end = dwarf_siblingof(&child, &child)) {
			const char *name = dwarf_diename(&child);

			if (name && dwarf_tag(&child) == DW_TAG_structure_type &&
			    text__matches(glob, name))
				return name;
		}
	}
	return NULL;
}

bool binary__member(const struct binary *binary, const char *type, const char *member,
		    guint64 *offset)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die top, structure, field;

	while (next_unit(binary, &unit, &top)) {
		Dwarf_Attribute attribute;
		Dwarf_Word value;

		if (find_child(&top, DW_TAG_structure_type, type, &structure) &&
		    find_child(&structure, DW_TAG_member, member, &field) &&
		    !dwarf_formudata(dwarf_attr(&field, DW_AT_data_member_location, &attribute),
				     &value)) {
			*offset = value;
			return true;
		}
	}
	return false;
}
