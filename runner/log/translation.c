/*
 * Only the phrases that decide the kind of a line are listed. Most of make's lines need none, since
 * diagnostic.c knows them by their form. The message catalogs of the host are no help, because a
 * log from elsewhere is rarely in a language that the host has installed.
 */
#include "log/translation.h"

/* A phrase follows a colon, or make's "[target]". */
#define FIELD_START "[]:] \\K"
/* gcc puts the name of a signal in a sentence. */
#define SIGNAL(names)                                    \
	"(?:Signal |le signal |la señal )?(?:" names ")" \
	"(?=$|-signal| (?:signal|hat|a termin|terminó|\\())"

/* They are applied in this order. */
static const struct phrase {
	const char *english;
	const char *pattern;
} phrases[] = {
	/* The C library's names for errors and signals. */
	{ "No such file or directory",
	  "Datei oder Verzeichnis nicht gefunden|Aucun fichier ou dossier de ce (?:type|nom)|"
	  "No existe el (?:fichero|archivo) o el directorio|File o directory non esistente|"
	  "Arquivo ou diretório (?:inexistente|não encontrado)|Ficheiro ou pasta inexistente|"
	  "Нет такого файла или каталога|Немає такого файла або каталогу|"
	  "Nie ma takiego pliku ani katalogu|そのようなファイルやディレクトリはありません|"
	  "그런 파일이나 디렉터리가 없습니다|没有那个文件或目录|沒有此一檔案或目錄" },
	{ "No space left on device",
	  "Auf dem Gerät ist kein Speicherplatz mehr verfügbar|"
	  "Aucun espace disponible sur le périphérique|No queda espacio en el dispositivo|"
	  "Spazio esaurito sul device|Não há espaço disponível no dispositivo|"
	  "На устройстве не осталось свободного места|Недостатньо місця на пристрої|"
	  "Brak miejsca na urządzeniu|デバイスに空き領域がありません|장치에 남은 공간이 없음|"
	  "设备上没有空间|裝置上已無多餘空間" },
	{ "Cannot allocate memory",
	  "Nicht genügend Hauptspeicher verfügbar|Ne peut allouer de la mémoire|"
	  "No se pudo asignar memoria|Impossibile allocare memoria|Não foi possível alocar memória|"
	  "Невозможно выделить память|Не вдалося розподілити пам’ять|Nie można przydzielić pamięci|"
	  "メモリを確保できません|메모리를 할당할 수 없습니다|无法分配内存|無法配置記憶體" },
	{ "Killed", SIGNAL("Getötet|Processus arrêté|Terminado \\(killed\\)|Ucciso|Morto|Убито|"
			   "Вбито|Unicestwiony|強制終了|죽었음|已杀死|強制結束") },
	{ "Terminated", SIGNAL("Beendet|Complété|Terminado|Terminato|Завершено|Припинено|"
			       "Zakończony|종료됨|已终止|終止") },
	{ "Interrupt", SIGNAL("Unterbrechung|Interrompre|Interrupción|Interruzione|Interrupção|"
			      "Прерывание|Перервати|Przerwanie|割り込み|인터럽트|中断|中斷") },
	{ "Hangup", SIGNAL("Aufgelegt|Fin de la connexion \\(raccroché\\)|Colgar \\(hangup\\)|"
			   "Chiusura|Desconexão|Обрыв терминальной линии|Від’єднання|Rozłączenie|"
			   "끊어짐|挂起|掛斷") },

	/* The shell. */
	{ "command not found",
	  "(?:(?:Kommando|Befehl) nicht gefunden|[Cc]ommande introuvable|orden no encontrada|"
	  "no se encontró la orden|comando non trovato|[Cc]omando não encontrado|"
	  "[Кк]оманда не найдена|команду не знайдено|nie znaleziono polecenia|"
	  "コマンドが見つかりません(?:でした)?|명령어를 찾을 수 없음|未找到命令|命令未找到|"
	  "指令找不到)\\.?$" },

	/* The linker, and what gcc says after it. */
	{ "undefined reference to",
	  "(?:[Nn]icht definierter|undefinierter) Verweis auf|référence indéfinie vers|"
	  "referencia a \\S+ sin definir|riferimento non definito a|referência (?:não |in)definida|"
	  "неопредел[её]нная ссылка на|невизначене посилання|"
	  "`\\S+ に対する定義されていない参照|[对對]\\S+未定[义義]的引用|未定義參考到" },
	{ "multiple definition of",
	  "[Mm]ehrfachdefinition von|définitions multiples de|definiciones múltiples de|"
	  "definizione multipla di|múltiplas definições de|повторное определение|"
	  "повторне визначення|`\\S+ (?:が重複して定義|的多重定[义義])" },
	{ "ld returned 1 exit status",
	  "(?<=^collect2: )(?:[^:]+: )?(?:выполнение )?ld\\b[^[]*\\b1\\b[^[]*$" },

	/* gcc's severities. "Fatal" and "internal compiler" go on either side of the word. */
	{ "error:", "(?:[\\p{L} -]{0,24}?(?:[Ff]ehler|[Ee]rreur|[Ee]rrore|[Ee]rro|fejl|[Ff]el|fout|"
		    "[Vv]irhe|[Hh]ata(?:sı)?|greška|[Оо]шибка|[Пп]омилка|грешка|σφάλμα|błąd|lỗi|"
		    "エラー|错误|錯誤|오류)(?: [\\p{L} ]{1,24})?|"
		    "[Ee]rror (?:fatal|interno del compilador)|internal kompiler error):" },
	{ "warning:",
	  "(?:Warnung|attention|[Aa]vertissement|[Aa]viso|attenzione|avviso|let op|advarsel|"
	  "[Vv]arning|[Vv]aroitus|UYARI|upozorenje|[Пп]редупреждение|[Пп]опередження|упозорење|"
	  "ostrzeżenie|peringatan|cảnh báo|προειδοποίηση|警告|경고):" },
	{ "note:", "(?:Anmerkung|nota|bemærk|anm|huom|bilgi|napomena|замечание|зауваження|"
		   "напомена|catatan|ghi chú|σημείωση|備考|附注|附註):" },
};

static GRegex *compiled[G_N_ELEMENTS(phrases)];

/* Most lines have no phrase, so one pattern looks for all of them first. */
static bool has_phrase(const char *line)
{
	static GRegex *slot;
	static char *pattern;

	if (g_once_init_enter(&pattern)) {
		GString *all = g_string_new(FIELD_START "(?:");

		for (size_t i = 0; i < G_N_ELEMENTS(phrases); i++) {
			g_autofree char *one =
				g_strconcat(FIELD_START "(?:", phrases[i].pattern, ")", NULL);

			text__regex(&compiled[i], one);
			g_string_append_printf(all, "%s%s", i ? "|" : "", phrases[i].pattern);
		}
		g_once_init_leave(&pattern, g_string_free(g_string_append_c(all, ')'), false));
	}
	return text__has(text__regex(&slot, pattern), line);
}

char *translation__to_english(const char *line)
{
	char *text = NULL;

	/* French has a space before a colon, and Chinese has its own colon and full stop. */
	if (strstr(line, "：") || strstr(line, " :") || strstr(line, "。")) {
		text = g_strdup(line);
		text__replace(&text, REGEX(" *： *|(?<=\\S) :(?: |$)"), ": ");
		text__replace(&text, REGEX("。"), ".");
		g_strchomp(text);
	}
	if (!strchr(text ?: line, ':') || !has_phrase(text ?: line))
		return text;
	text = text ?: g_strdup(line);
	for (size_t i = 0; i < G_N_ELEMENTS(phrases); i++)
		text__replace(&text, compiled[i], phrases[i].english);
	return text;
}
