# shellcheck shell=bash disable=SC2034
# The settings of every recipe, with their defaults. A recipe's run.sh overrides some, and may add its own.
# A line `name=value  # help` declares a setting, which is also a flag. Help that starts with PATH: marks a path.
# Its heading names the first stage whose results it changes; with no heading, that is stage 0. --help lists these first:
# Everyday: work stage stop_stage langs network epochs use_gpu nj outside_text dictionaries keywords encoder search

# Any stage: where and how to work, and what to make
stage=0  # the first stage to run
stop_stage=99  # the last stage to run
work=  # PATH: the work directory, if not the recipe's work/
switch_recipe=false  # take over a work directory that another recipe has made
nj=  # jobs in parallel, if not one for each core or the site file's number
use_gpu=false  # run the networks on GPUs, in training and in decoding
search=true  # run the stages that search the audio
tables=false  # also run every other row of the published tables
search_tables=false  # run the published tables of keyword search and term detection, and no others

# Stage 0: the corpus
langs=  # the languages' codes
tier=  # the ELAN or Praat tiers that hold the transcript: names or patterns, with commas between (tx@*)
channel=  # which channel of the audio to use: its number, each or mix, if not as the audio calls for
speaker_pattern=  # where a file's name holds its speaker, as in {speaker}_* or */{speaker}/*

# Stage 1: features
band=wide  # NAME or PATH: the features, from conf/features: wide (16 kHz) or narrow (8 kHz)
speeds="0.9 1.0 1.1"  # the speeds of the training copies
telephone_share=0  # the share of training copies limited to 4 kHz, for corpora of mixed rates

# Stage 2: lexicons
dictionaries=  # PATH: a pronunciation dictionary, or a folder of <lang>.txt, in place of eSpeak NG or spelling

# Stage 3: language models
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

# Stage 5: speaker vectors
vectors=none  # speaker vectors: none, ivector or xvector
speaker_corpus=  # PATH: a corpus to train the extractor on, if not the training data
extractor=  # PATH: a pretrained Kaldi x-vector extractor
extractor_epochs=  # the extractor's passes over its data, if not the default

# Stage 6: the network
engine=torch  # the LF-MMI trainer: torch or nnet3
network=small  # NAME or PATH: the network, from conf/nnet
epochs=  # if not the network's own number
seed=0  # for the network's first weights and the order of its data
workers=  # processes that train together, if not sized to the machine

# Stage 6: a pretrained encoder
encoder=  # NAME or PATH: a pretrained encoder, such as openai/whisper-small, for the further system `pretrained`
encoder_layers=  # the encoder's layers whose mix is learnt, if not four from its upper half
join_filter_banks=true  # give that system the filter banks too
encode_copies=false  # encode each speed copy of the training audio, and don't stretch one encoding to all speeds
encoder_network=encoder  # NAME or PATH: its network
encoder_epochs=  # if not that network's own number
filter_bank_system=true  # with --encoder, also train and score the system that reads only filter banks

# Stage 7: decoding
beam=12  # the decoder's beam
lattice_beam=5  # the lattices' beam
max_active=2000  # the most states that the decoder keeps
recogniser=  # MODEL_GRAPH, such as finetuned_open, in place of each language's best on dev

# Stage 8: fine-tuning
finetune=true  # fine-tune the multilingual model to each language
finetune_epochs=0.5  # how long

# Stage 9: language ID, rescoring and fusion
fuse_front_ends=false  # combine the pretrained system's lattices with the filter-bank system's
lid=calibrated  # how the language is found: calibrated or mbr
neural_lm=false  # rescore with a neural LM
neural_updates=1000  # the most updates in its training
fusion=false  # combine the lattices of the multilingual and the fine-tuned model
ladder_network=  # NAME or PATH: the network of the three further models in BUT's first table, if not the main one
ladder_epochs=  # their epochs, if not the main model's

# Stage 10: indexes for search
morphs=  # PATH: gold segmentations of the first language, for the tables' classifier and ranker
closed_units="phone syllable morfessor"  # the units that best_closed searches besides words
morfessor_words=20000  # how many of the commonest words the search's Morfessor learns from
search_ngrams=30000  # the most n-grams in a subword graph for search
search_beam=10  # the decoder's beam in those graphs
search_lattice_beam=5  # their lattices' beam
search_max_active=1000  # the most states that the decoder keeps in them

# Stage 11: keyword search
keywords=  # PATH: a folder with the test sets' <lang>.txt or <lang>.kwlist.xml, and perhaps .ecf.xml and .rttm
keyword_letters=5  # with no list of keywords, they are a set's words of this many letters or more
source_type=bnews  # NIST's name for the kind of audio: splitcts, for a call's sides in two files, halves its time

# Stage 12: spoken term detection
spoken_queries=  # PATH: a folder of <lang>.tsv tables (audio, text) of recorded test queries, in place of cut ones
outside_transcripts=  # PATH: a folder of others' test transcripts, <lang>.word.txt and <lang>.syllable.txt
outside_recogniser=  # NAME or PATH: a Whisper model, or a folder of <lang>.nbest.txt, for the tables' spoken queries
listed_hits=50  # how many utterances a query lists in the hit tables and NTCIR run files; 1,000 are scored
gmm_beam=11  # the decoder's beam for the GMM systems of the term detection tables
gmm_max_active=500  # the most states that it keeps

# Stage 13: the report
report_audio=false  # put clips of the corpus's audio in report.html
