"""What Gmail, Outlook, Thunderbird and other mail programs call their folders.

Each table has a line for a language, and spells a name as the programs do, since Sieve ignores
the case of ASCII letters only. A name that several languages share is listed once.
"""


def _table(text: str) -> tuple[str, ...]:
    lines = (line.partition(":")[2] for line in text.strip().splitlines())
    return tuple(name.strip() for line in lines for name in line.split(","))


SPAM_WORDS = ("spam", "junk")
"""Most languages borrow these, and people build names of their own from them."""
SPAM_ENDINGS = ("s", "box", "folder", "ordner", "mail", "mails", "messages", "trap")
"""What may follow one of those words: `Spambox` is about spam, and `Junkyard` is not."""
EVERYDAY_WORDS = ("Bulk", "Quarantine", "Unwanted", "Brossa", "Gemors", "Remeh", "Skräp")
"""Names of Junk that say nothing as part of a longer name."""

JUNK = _table("""
en: Junk, Spam, Junk Mail, Junk Email, Junk E-mail, Junk-E-Mail, Bulk, Bulk Mail, Quarantine
en: caughtspam, probably-spam, almost-certainly-spam, Unwanted
af: Gemorspos, Strooipos, Gemors
am: አይፈለጌ መልዕክት
ar: الرسائل غير المرغوب فيها, البريد الإلكتروني غير الهام, البريد غير الهام, غير المرغوب
ar: الرسائل العشوائية, البريد العشوائي, غير مرغوب فيه, البريد الإلكتروني العشوائي
ast: Puxarra, Corréu puxarra
az: Lazımsız e-poçt
be: Непажаданая пошта
bg: Нежелана поща, Нежелана
bn: স্প্যাম, জাঙ্ক ইমেল
ca: Correu brossa, Brossa
cs: Nevyžádaná pošta, Nevyžádaná, Nevyžádané
cy: Sbam, Sothach, E-bost Sothach
da: Uønsket mail, Uønsket post, Uønsket, Uønsket e-mail
de: Spamverdacht, Unerwünscht
el: Ανεπιθύμητα, Ανεπιθύμητη αλληλογραφία, Ανεπιθύμητο
es: Correo no deseado, No deseado, Correo basura, Mensaje no deseado
es: Correo electrónico no deseado
et: Rämpspost, Rämps
eu: Spama, Zaborra, Zabor-posta, Posta baztergarria
fa: هرزنامه, ایمیل ناخواسته
fi: Roskaposti, Roskapostit
fr: Courrier indésirable, Indésirables, Pourriel, Pourriels, Courriers indésirables
fy: Net-winske
ga: Turscar, Dramhphost
gl: Correo non desexado, Correo lixo, Mensaxe non desexada
gu: સ્પામ
he: ספאם, דואר זבל, זבל
hi: स्पैम, जंक ईमेल, जंक
hr: Neželjena pošta, Bezvrijedna e-pošta, Neželjena e-pošta, Neželjeno, Bezvrijedna pošta
hu: Levélszemét
hy: Սպամ, Լցոն
id: Email Sampah
is: Ruslpóstur
it: Posta indesiderata, Indesiderata
ja: 迷惑メール
ka: სპამი, ჯართი
kk: Қалаусыз пошта
km: សារឥតបានការ
kn: ಸ್ಪ್ಯಾಮ್
ko: 스팸, 스팸함, 스팸메일함, 스팸 편지함, 정크 메일, 스팸편지함
lo: ສະແປມ
lt: Šlamštas, Brukalas, Nepageidaujamas el. paštas
lv: Mēstules, Nevēlamais e-pasts, Surogātpasts
ml: സ്പാം
mr: स्पॅम
ms: E-mel Remeh, Mel Remeh, Remeh
nb: Søppelpost, Søppel-e-post, Useriøs e-post, Uønskt, Uønsket e-post
ne: स्प्याम
nl: Ongewenste e-mail, Ongewenst, Ongewenste berichten, Ongewenste mail, Ongewenste post
pa: ਸਪੈਮ
pl: Wiadomości-śmieci, Niechciane
pt: Lixo Eletrônico, Lixo Eletrónico, Lixo electrónico, E-mail de Lixo, Correio Não Solicitado
pt: Correio Eletrónico de Lixo
ro: E-mail nedorit, Mesaje nesolicitate, Nesolicitate, E-mailuri nedorite
ru: Спам, Нежелательная почта, Нежелательные
si: අයාචිත තැපැල්
sk: Nevyžiadaná pošta, Nevyžiadaná
sl: Vsiljena pošta, Neželena e-pošta, Neželena pošta, Neželeno
sq: Të padëshiruara, Të pavlera, Të padëshiruar
sr: Непожељно, Непожељне, Нежељена пошта, Нежељена е-пошта
sv: Skräppost, Skräp
sw: Barua taka
ta: ஸ்பேம்
te: స్పామ్
th: สแปม, จดหมายขยะ, อีเมลขยะ, เมลขยะ
tr: İstenmeyen, İstenmeyen E-posta, Gereksiz, Gereksiz E-posta, Önemsiz, Önemsiz E-posta
uk: Небажана пошта
ur: سپام, اسپام
vi: Thư rác, Email Rác
zh: 垃圾邮件, 垃圾郵件, 垃圾電郵, 垃圾信件, 垃圾信件匣, 垃圾信
zu: Ugaxekile
""")

TRASH = _table("""
en: Trash, Bin, Deleted, Deleted Items, Deleted Messages, Wastebasket, Recycle Bin
af: Asblik, Geskrapte items, Snippermandjie
am: መጣያ
ar: المهملات, سلة المهملات, العناصر المحذوفة, مُهملات
az: Zibil qutusu, Səbət
be: Сметніца
bg: Кошче, Изтрити елементи, Изтрити
bn: ট্র্যাশ
br: Kest
ca: Paperera, Elements suprimits
cak: Molwuj
cs: Koš, Odstraněná pošta, Odstraněné položky
cy: Sbwriel, Bin sbwriel
da: Papirkurv, Slettet post
de: Papierkorb, Gelöschte Elemente, Gelöschte Objekte, Gelöscht, Gelöschte Nachrichten
dsb: Papjernik
el: Κάδος απορριμμάτων, Κάδος, Απορρίμματα, Διαγραμμένα, Διαγραμμένα στοιχεία
es: Papelera, Elementos eliminados, Eliminados, Elementos borrados
et: Prügikast, Kustutatud, Kustutatud üksused
eu: Zakarrontzia, Paperontzia, Ezabatutako elementuak
fa: حذف‌شده‌ها, سطل زباله, زباله‌دان, موارد حذف شده
fi: Roskakori, Poistetut
fr: Corbeille, Éléments supprimés, Messages supprimés
fy: Jiskefet
ga: Bruscar
gd: An sgudal
gl: Papeleira, Lixo
gu: કચરાપેટી, ટ્રેશ
he: אשפה, פריטים שנמחקו
hi: ट्रैश, हटाए गए आइटम
hr: Otpad, Smeće, Izbrisane stavke
hu: Kuka, Törölt elemek, Lomtár
hy: Աղբարկղ
id: Sampah, Tong Sampah, Item Dihapus, Item Terhapus
is: Rusl, Ruslafata
it: Cestino, Posta eliminata, Elementi eliminati
ja: ゴミ箱, ごみ箱, 削除済みアイテム
ka: წაშლილი, ურნა
kab: Iḍuman
kk: Себет, Жойылғандар, Қоқыс шелегі
km: ធុងសំរាម
kn: ಅನುಪಯುಕ್ತ
ko: 휴지통, 지운 편지함
lo: ຖັງຂີ້ເຫຍື້ອ
lt: Šiukšliadėžė, Šiukšlinė, Panaikinti elementai
lv: Miskaste, Atkritne, Izdzēstie vienumi
ml: ട്രാഷ്
mn: Хогийн сав
mr: कचरा
ms: Item Dipadam
nb: Slettede elementer, Papirkorg, Søppel
ne: रद्दीटोकरी
nl: Prullenbak, Prullenmand, Verwijderde items, Verwijderd
pa: ਰੱਦੀ
pl: Kosz, Elementy usunięte
pt: Lixeira, Itens Excluídos, Itens Eliminados, Caixote do lixo, Reciclagem
rm: Chanaster da palpiri
ro: Coș de gunoi, Coş de gunoi, Elemente șterse
ru: Корзина, Удаленные, Удалённые
si: කුණු කූඩය
sk: Kôš, Odstránené položky, Odstránená pošta, Odpadkový kôš
sl: Smetnjak, Izbrisano
sq: Koshi, Hedhurina
sr: Отпад, Смеће, Избрисане ставке
sv: Papperskorgen, Papperskorg, Borttaget, Borttagna objekt
sw: Tupio
ta: நீக்கியவை, குப்பை
te: ట్రాష్
th: ถังขยะ, รายการที่ถูกลบ
tl: Basurahan
tr: Çöp Kutusu, Çöp, Silinmiş Öğeler
uk: Кошик, Смітник, Видалені
ur: کوڑے دان, ردی کی ٹوکری
uz: Chiqitdon
vi: Thùng rác, Các mục đã xóa, Mục đã xóa
zh: 已删除, 已删除邮件, 垃圾桶, 垃圾箱, 废件箱, 刪除的郵件, 已刪除郵件, 已刪除項目
zu: Udoti
""")

DRAFTS = _table("""
en: Drafts, Draft
af: Konsepte, Onvoltooid
am: ረቂቆች
ar: المسودات, مسودات, مسوّدات
az: Qaralamalar
be: Чарнавікі
bg: Чернови
bn: খসড়া, ড্রাফ্ট
br: Brouilhedoù
ca: Esborranys
cak: Jusamaj
cs: Koncepty
cy: Drafftiau
da: Kladder
de: Entwürfe, Entwurf
dsb: Nacerjenja
el: Πρόχειρα, Προσχέδια
es: Borradores, Borrador
et: Mustandid
eu: Zirriborroak
fa: پیش‌نویس‌ها
fi: Luonnokset
fr: Brouillons, Brouillon
fy: Konsepten
ga: Dréachtaí
gd: Dreachdan
gu: ડ્રાફ્ટ્સ
he: טיוטות
hi: ड्राफ़्ट
hr: Skice, Nacrti
hsb: Naćiski
hu: Piszkozatok
hy: Սևագրեր
id: Draf, Konsep
is: Drög
it: Bozze
ja: 下書き
ka: მონახაზები, წინასწარი
kab: Arewway
kk: Жобалар, Шимай қағаз
ko: 임시보관함, 임시 보관함
lt: Juodraščiai
lv: Melnraksti
nl: Concepten
pl: Wersje robocze, Kopie robocze, Robocze, Szkice
pt: Rascunhos
rm: Sbozs
ro: Ciorne, Schițe, Mesaje nefinalizate
ru: Черновики
sl: Osnutki
sq: Skica
sr: Недовршене, Нацрти, Радне верзије
sv: Utkast
sw: Rasimu
ta: வரைவுகள்
th: ร่างจดหมาย, แบบร่าง, ฉบับร่าง
tr: Taslaklar
uk: Чернетки
uz: Qoralamalar
vi: Thư nháp, Bản thảo
zh: 草稿, 草稿箱, 草稿匣
""")

SENT = _table("""
en: Sent, Sent Mail, Sent Items, Sent Messages
af: Gestuur, Gestuurde pos, Gestuurde items
am: የተላከ ደብዳቤ
ar: البريد المرسل, العناصر المرسلة, المرسل, المرسلة, مُرسَل
ast: Unvios fechos
az: Göndərilənlər
be: Адпраўленыя, Дасланыя
bg: Изпратени, Изпратена поща, Изпратени елементи, Изпратени писма
bn: প্রেরিত, পাঠানো মেল
br: Kaset
ca: Enviats, Elements enviats
cak: Titaq
cs: Odeslaná pošta, Odeslané
cy: Anfonwyd
da: Sendt, Sendt post, Sendte mails
de: Gesendet, Gesendete Elemente, Gesendete Objekte, Gesendete Nachrichten
dsb: Pósłany
el: Απεσταλμένα, Απεσταλμένα στοιχεία
es: Enviados, Enviado, Elementos enviados
et: Saadetud, Saadetud kirjad, Saadetud üksused
eu: Bidalitakoak, Bidalita, Bidalitako elementuak
fa: ارسال‌شده, موارد ارسال‌شده
fi: Lähetetyt, Lähetetyt viestit
fr: Envoyés, Envoyé, Messages envoyés, Éléments envoyés
fy: Ferstjoerd
ga: Seolta
gd: Am post cuirte
gu: મોકલેલા
he: נשלח, דואר יוצא, פריטים שנשלחו
hi: भेजे गए, भेजे गए आइटम, भेजी गई मेल
hr: Poslano, Poslana pošta, Poslane stavke
hsb: Pósłane
hu: Elküldött, Elküldött levelek, Elküldött elemek, Elküldve
hy: Ուղարկված
id: Terkirim, Surat Terkirim, Item Terkirim
is: Sendur póstur
it: Posta inviata, Inviati, Inviata
ja: 送信済み, 送信済みメール, 送信済みアイテム, 送信済みトレイ
ka: გაგზავნილი
kab: Ttwaznen
kk: Жіберілген, Жіберілгендер
kn: ಕಳುಹಿಸಿದ ಮೇಲ್
ko: 보낸편지함, 보낸 편지함, 보낸메일함
lt: Išsiųsti, Išsiųsti laiškai, Išsiųsta
lv: Nosūtītie, Nosūtītās, Nosūtītie vienumi
ml: അയച്ചവ
mr: पाठवलेले
ms: Dihantar, Mel Dihantar, Item Dihantar
nb: Sendte elementer, Sendt e-post
nl: Verzonden, Verzonden items, Verzonden berichten
pl: Wysłane, Elementy wysłane
pt: Itens Enviados, E-mails enviados, Correio enviado, Enviadas
rm: Tramess
ro: Trimise, Mesaje trimise, Elemente trimise
ru: Отправленные
sk: Odoslané, Odoslaná pošta, Odoslané položky
sq: Të dërguara, Të dërguar
sr: Послате, Послато, Послате ставке, Poslate stavke
sv: Skickat, Skickade, Skickade objekt
sw: Zilizotumwa
ta: அனுப்பியவை
te: పంపిన మెయిల్
th: ส่งแล้ว, จดหมายที่ส่งแล้ว, รายการที่ถูกส่ง, ที่ส่งแล้ว
tl: Naipadala
tr: Gönderilmiş Postalar, Gönderilmiş Öğeler, Gönderilenler, Gönderilmiş
uk: Надіслані, Відправлені
uz: Jo‘natilgan
vi: Đã gửi, Thư đã gửi, Mục đã gửi
zh: 已发送, 已发邮件, 已发送邮件, 已发送消息, 寄件備份, 已傳送郵件
""")

INBOX = _table("""
en: Inbox, Maildir
af: Inkassie
ar: البريد الوارد, علبة الوارد, الوارد, صندوق الوارد
ast: Bandexa d'entrada
az: Gələnlər
be: Уваходныя
bg: Входящи, Входяща поща, Входяща папка
bn: ইনবক্স
br: Boest degemer
ca: Safata d'entrada
cak: Molb'äl
cs: Doručená pošta, Doručené
cy: Mewnflwch, Blwch Derbyn
da: Indbakke
de: Posteingang
dsb: Dochad posta
el: Εισερχόμενα
es: Bandeja de entrada, Recibidos
et: Postkast, Sisendkaust, Saabuvad
eu: Sarrera-ontzia
fa: صندوق ورودی
fi: Saapuneet, Postilaatikko
fr: Boîte de réception, Courrier entrant
fy: Postfek YN
ga: Bosca Isteach
gd: Am bogsa a-steach
gl: Caixa de entrada
he: דואר נכנס, תיבת דואר נכנס
hi: इनबॉक्स
hr: Pristigla pošta, Ulazna pošta, Primljena pošta
hsb: Dochadna e-mejl
hu: Beérkező levelek, Beérkezett üzenetek
hy: Մուտքային
id: Kotak Masuk
is: Innhólf, Pósthólf
it: Posta in arrivo
ja: 受信トレイ, 受信箱
ka: მიღებული
kab: Tabwaṭ
kk: Кіріс
ko: 받은편지함, 받은 편지함
lt: Gautieji, Gauti laiškai
lv: Iesūtne
ms: Peti Masuk
nb: Innboks
nl: Postvak IN
pl: Odebrane, Skrzynka odbiorcza
pt: Entrada
rm: Posta entrada
ro: Mesaje primite
ru: Входящие
sl: Prejeto
sq: Të marrë
sr: Примљене, Пријемно сандуче, Prijemno sanduče, Долазно
sv: Inkorg, Inkorgen
sw: Kikasha
th: กล่องจดหมาย, กล่องขาเข้า
tr: Gelen Kutusu
uk: Вхідні
uz: Kiruvchi xabarlar
vi: Hộp thư đến, Hộp thư
zh: 收件箱, 收件匣
""")

ARCHIVE = _table("""
en: Archive, Archives, Archived
af: Argief
ar: الأرشيف, أرشيف
be: Архівы
bg: Архиви
br: Dielloù
ca: Arxiu
cak: Taq yakb'äl
cs: Archiv
cy: Archifau
da: Arkiv
dsb: Archiwy
el: Αρχειοθήκη
es: Archivo, Archivados, Archivos
et: Arhiiv
eu: Artxiboak
fi: Arkisto
fy: Argiven
ga: Cartlanna
gd: Tasg-lannan
gl: Arquivos
he: ארכיון
hr: Arhiva
hu: Archívum
hy: Արխիվ
id: Arsip
is: Skjalageymsla
it: Archivio, Archivi
ja: アーカイブ
ka: არქივები
kab: Iɣbaren
kk: Архивтер
ko: 보관함, 저장 편지함
lt: Archyvas
lv: Arhīvi
ms: Arkib
nl: Archief, Archieven
pl: Archiwum
pt: Arquivo, Arquivo Morto, Arquivamento
rm: Archivs
ro: Arhivă, Arhive
ru: Архив, Архивы
sk: Archív, Archívy
sl: Arhivi
sq: Arkiva
sr: Архиве
th: การเก็บถาวร
tr: Arşiv, Arşivler
uk: Архів, Архіви
uz: Arxivlar
vi: Lưu trữ
zh: 存档, 归档, 封存, 備存
""")

NOT_JUNK = _table("""
en: Ham, Not spam, Not junk, No spam, Non spam, Non junk, False positive, False positives
de: Kein Spam
""")
"""Where people collect the mail that a filter got wrong."""

UNREAD = _table("""
en: Unread
af: Ongelees
ar: غير مقروءة, غير المقروءة
bg: Непрочетени
ca: No llegits
cs: Nepřečtené, Nepřečteno
da: Ulæste, Ulæst
de: Ungelesen
el: Μη αναγνωσμένα
es: No leídos, No leído, Sin leer
et: Lugemata
fa: خوانده‌نشده
fi: Lukemattomat, Lukematon
fr: Non lus, Non lu
he: לא נקרא, לא נקראו
hi: अपठित
hr: Nepročitano
hu: Olvasatlan
id: Belum dibaca
is: Ólesið
it: Da leggere, Non letti
ja: 未読
ko: 읽지않음, 읽지 않음
lt: Neskaityti
lv: Nelasītie
nb: Ulest, Uleste
nl: Ongelezen
pl: Nieprzeczytane
pt: Não lida, Não lidas, Não lidos
ro: Necitite
ru: Непрочитанные
sk: Neprečítané
sl: Neprebrano
sr: Непрочитано
sv: Olästa, Oläst
th: ยังไม่ได้อ่าน
tr: Okunmamış, Okunmadı
uk: Непрочитані
vi: Chưa đọc
zh: 未读, 未讀取, 未讀
""")
"""A label in Google Takeout, and no folder."""
