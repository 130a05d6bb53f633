# shellcheck shell=bash disable=SC2034
# The settings of every recipe, with their defaults. A recipe's run.sh overrides some, and each is also a flag.

stage=0  # the first stage to run
stop_stage=99  # the last stage to run
work=  # PATH: the work directory, if not the recipe's work/
nj=  # jobs in parallel, if not one for each core or the site file's number
use_gpu=false  # train on GPUs
tables=false  # also run every other row of the published tables
langs=  # the languages' codes

band=wide  # NAME or PATH: the features, from conf/features: wide (16 kHz) or narrow (8 kHz)
speeds="0.9 1.0 1.1"  # the speeds of the training copies
telephone_share=0  # the share of training copies limited to 4 kHz, for corpora of mixed rates

dictionaries=  # PATH: a pronunciation dictionary, or a folder of <lang>.txt, in place of eSpeak NG or spelling
outside_text=  # PATH: plain text for the LMs, or a folder of <lang>.*txt
wikipedia=  # PATH: a Wikipedia dump, or a folder of <lang>wiki*.xml* or <lang>.xml*
word_counts=  # PATH: a list of words with counts, or a folder of <lang>.txt
wordfreq=false  # take outside words from the wordfreq package
keep_duplicates=false  # let the LMs count a repeated transcript each time
vocab_size=100000  # the most words in a language's vocabulary
graph_ngrams=1000000  # the most n-grams in a graph; a larger LM rescores the lattices
subword_langs=  # the languages that are also recognised in subword units, with an open vocabulary
subwords=morfessor  # how those units are found where there is outside text: morfessor or sentencepiece
continuation_cost=1.5  # what it costs that recogniser to go on with a word rather than end it
pooled_words=5000  # each language's share of the pooled LM, which is the first pass of language ID

vectors=none  # speaker vectors: none, ivector or xvector
speaker_corpus=  # PATH: a corpus to train the extractor on, if not the training data
extractor=  # PATH: a pretrained Kaldi x-vector extractor
extractor_epochs=  # the extractor's passes over its data, if not the default

engine=torch  # the LF-MMI trainer: torch or nnet3
network=small  # NAME or PATH: the network, from conf/nnet
epochs=  # if not the network's own number
seed=0  # for the network's first weights and the order of its data
workers=  # processes that train together, if not sized to the machine
finetune=true  # fine-tune the multilingual model to each language
finetune_epochs=0.5  # how long
ladder_network=  # NAME or PATH: the network of the three further models in BUT's first table, if not the main one
ladder_epochs=  # their epochs, if not the main model's

encoder=  # NAME or PATH: a pretrained encoder, such as openai/whisper-small, for the further system `pretrained`
encoder_layers=  # the encoder's layers whose mix is learnt, if not four from its upper half
join_filter_banks=true  # give that system the filter banks too
encode_copies=false  # encode each speed copy of the training audio, and don't stretch one encoding to all speeds
encoder_network=encoder  # NAME or PATH: its network
encoder_epochs=  # if not that network's own number

beam=12  # the decoder's beam
lattice_beam=5  # the lattices' beam
max_active=2000  # the most states that the decoder keeps
recogniser=  # MODEL_GRAPH, such as finetuned_open, in place of each language's best on dev
neural_lm=false  # rescore with a neural LM
neural_updates=1000  # the most updates in its training
fusion=false  # combine the lattices of the multilingual and the fine-tuned model
lid=calibrated  # how the language is found: calibrated or mbr

search=true  # run the stages that search the audio
keywords=  # PATH: a folder with the test sets' <lang>.txt or <lang>.kwlist.xml, and perhaps .ecf.xml and .rttm
keyword_letters=5  # with no list of keywords, they are a set's words of this many letters or more
source_type=bnews  # NIST's name for the kind of audio: splitcts, for a call's sides in two files, halves its time
search_tables=false  # run the published tables of keyword search and term detection, and no others
morphs=  # PATH: gold segmentations of the first language, for the tables' classifier and ranker
closed_units="phone syllable morfessor"  # the units that best_closed searches besides words
morfessor_words=20000  # how many of the commonest words the search's Morfessor learns from
search_ngrams=30000  # the most n-grams in a subword graph for search
search_beam=10  # the decoder's beam in those graphs
search_lattice_beam=5  # their lattices' beam
search_max_active=1000  # the most states that the decoder keeps in them

spoken_queries=  # PATH: a folder of <lang>.tsv tables (audio, text) of recorded test queries, in place of cut ones
outside_transcripts=  # PATH: a folder of others' test transcripts, <lang>.word.txt and <lang>.syllable.txt
outside_recogniser=  # NAME or PATH: a Whisper model, or a folder of <lang>.nbest.txt, for the tables' spoken queries
listed_hits=50  # how many utterances a query lists in the hit tables and NTCIR run files; 1,000 are scored
gmm_beam=11  # the decoder's beam for the GMM systems of the term detection tables
gmm_max_active=500  # the most states that it keeps
