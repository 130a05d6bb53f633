"""Small vocabularies. Forms of one stem stand together, so that an unseen word is made of morphs that were seen."""

_WORDS = {
    "cs": """
        ryba ryby rybou rybami voda vody vodou vodami kniha knihy knihou knihami škola školy školou školami
        cesta cesty cestou cestami hledá hledáme hledáte hledali dělá děláme děláte dělali zpívá zpíváme zpíváte
        zpívali malý malého malému malými černý černého černému černými včera zítra pomalu řeka člověk město
        večer fazole
    """,
    "nl": """
        werken werkte werkten werker spelen speelde speelden speler koken kookte kookten koker bouwen bouwde
        bouwden bouwer tafel tafels tafeltje tafeltjes vogel vogels vogeltje vogeltjes sleutel sleutels
        sleuteltje sleuteltjes kleine kleiner kleinste kleintje groene groener groenste groentje morgen gisteren
        buiten water zeven meisje moeder jongen school vrijdag muziek rustig
    """,
    "tr": """
        kitap kitaplar kitapta kitaplardan okul okullar okulda okullardan çocuk çocuklar çocukta çocuklardan
        deniz denizler denizde denizlerden şehir şehirler şehirde şehirlerden geliyor geliyorum geldi geldiler
        bakıyor bakıyorum baktı baktılar görüyor görüyorum gördü gördüler bugün yarın güzel büyük küçük sıcak
        yavaş ışık pencere masa ekmek sabah akşam fincan zaman hava
    """,
    "hi": """
        लड़का लड़के लड़कों लड़की कमरा कमरे कमरों किताब किताबें किताबों चलता चलती चलते चलना देखता देखती देखते
        देखना बोलता बोलती बोलते बोलना सुनता सुनती सुनते सुनना पानी सूरज बाज़ार सुबह दोस्त खाना गाड़ी मौसम छोटा
        छोटी अच्छा नदी हवा फूल भारत दूध शहर जंगल
    """,
    "mr": """
        मुलगा मुलगी मुलांना मुलाला घरात घराला घराचा घरातून शाळेत शाळेला शाळेचा शाळेतून करतो करते करतात करणे
        बोलतो बोलते बोलतात बोलणे पाहतो पाहते पाहतात पाहणे पाणी सकाळी उद्या आम्ही तुम्ही पुस्तक झाडे मोठा लहान
        पाऊस भाकरी मित्र खिडकी आई फुले दिवस गाव नाही आहे जेवण
    """,
    "gu": """
        છોકરો છોકરી છોકરાઓ છોકરાને ઘરમાં ઘરથી ઘરનો ઘરની શાળામાં શાળાથી શાળાનો શાળાની કરવું કરતો કરતી કરશે બોલવું
        બોલતો બોલતી બોલશે રમવું રમતો રમતી રમશે પાણી સવારે આજે અમે તમે પુસ્તક ઝાડ મોટો નાનો વરસાદ રોટલી મિત્ર
        બારી દૂધ ફૂલ દિવસ ગામ નથી હવા જમીન
    """,
    "or": """
        ପିଲା ପିଲାମାନେ ପିଲାକୁ ପିଲାର ଘର ଘରେ ଘରକୁ ଘରର ବହି ବହିରେ ବହିକୁ ବହିର କରିବା କରୁଛି କରିଲା କରିବେ ଦେଖିବା ଦେଖୁଛି
        ଦେଖିଲା ଦେଖିବେ ଖେଳିବା ଖେଳୁଛି ଖେଳିଲା ଖେଳିବେ ପାଣି ସକାଳ ଆଜି ଆମେ ତୁମେ ଗଛ ବଡ଼ ଛୋଟ ବର୍ଷା ଭାତ ସାଙ୍ଗ ଝରକା ଫୁଲ ଦିନ
        ନଦୀ ଚାଷୀ ଧାନ ମାଟି ପବନ ରାତି
    """,
    "ta": """
        வீடு வீட்டில் வீட்டுக்கு வீடுகள் மரம் மரத்தில் மரத்துக்கு மரங்கள் பள்ளி பள்ளியில் பள்ளிக்கு பள்ளிகள்
        படித்தான் படித்தாள் படிக்க படித்தேன் பார்த்தான் பார்த்தாள் பார்க்க பார்த்தேன் நடந்தான் நடந்தாள் நடக்க
        நடந்தேன் தண்ணீர் காலை இன்று நாளை அம்மா அப்பா புத்தகம் பெரிய சிறிய மழை சோறு நண்பன் கதவு பூனை ஊர் கடல்
        வானம் இரவு யானை ஒன்று
    """,
    "te": """
        పుస్తకం పుస్తకాలు పుస్తకంలో పుస్తకానికి బడి బడిలో బడికి బడులు ఊరు ఊరిలో ఊరికి ఊళ్ళు చేశాడు చేసింది
        చేస్తాను చేయాలి చూశాడు చూసింది చూస్తాను చూడాలి రాశాడు రాసింది రాస్తాను రాయాలి నీళ్ళు ఉదయం రేపు మేము అమ్మ
        నాన్న చెట్టు పెద్ద చిన్న వాన అన్నం స్నేహితుడు తలుపు పిల్లి పువ్వు రోజు గాలి భూమి ఏనుగు ఒకటి
    """,
    "ja": """
        オンセイ ニンシキ ケンサク ケンキュウ ジッケン ケッカ モデル データ タンゴ ゲンゴ ブンショウ
        ホウホウ モンダイ セツメイ ハッピョウ ダイガク ガクセイ センセイ コトバ ジカン キカイ ガクシュウ
        ヒョウカ セイノウ シマス シマシタ シマセン ミマス ミマシタ ミマセン ツカイマス ツカイマシタ
        ツカイマセン アリマス アリマシタ アリマセン コレ ソレ ツギニ サイゴニ トテモ スコシ アタラシイ
        フルイ
    """,
}
WORDS = {code: text.split() for code, text in _WORDS.items()}
