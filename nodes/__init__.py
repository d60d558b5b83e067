"""Lists the built-in blocks. They register through the same entry point as a plugin's."""

from ..flows.blocks.composite import Inputs, Outputs
from .agent.agent import Agent
from .agent.choose_tool import ChooseTool
from .chat.basic import Basic
from .chat.check import Check
from .chat.interface import InputMessage, OutMessage
from .chat.message_info import MessageInfo
from .chat.template import Template
from .chat.vote import Vote
from .data.first_of import FirstOf
from .data.now import Now
from .data.pick import Pick
from .data.text import JoinText, SplitText
from .data.variables import GetVariable, SetVariable
from .documents.passages import Index, Retrieve
from .documents.reading import ReadFiles
from .documents.splitting import SplitDocuments
from .documents.whole_document import WholeDocument
from .events.counting import E_CTU
from .events.latches import E_F_TRIG, E_R_TRIG, E_RS, E_SR
from .events.routing import E_DEMUX, E_MERGE, E_PERMIT, E_REND, E_SELECT, E_SPLIT, E_SWITCH
from .events.timers import E_CYCLE, E_DELAY
from .extraction.extract import Extract
from .files.rows import FindRows, WriteRow
from .files.write_file import WriteFile
from .lab.candidates import PickExamples, ReadRewrite
from .lab.compare import CompareAnswers
from .lab.drop_prompt import DropPrompt
from .lab.rounds import Rounds
from .lab.tidy_prompt import TidyPrompt
from .lab.try_prompt import TryPrompt
from .logic.branching import If, Switch
from .logic.javascript import JavaScript
from .logic.join import Join
from .logic.python import Python
from .logic.repeat import Repeat
from .memory.forget import Forget
from .memory.memory import Memory
from .memory.recall import Recall
from .planning.collect import CollectResults
from .planning.expert import Expert
from .planning.plan_tasks import PlanTasks
from .planning.run_tasks import RunTasks
from .planning.select_models import SelectModels
from .planning.write_response import WriteResponse
from .structure.for_each import ForEach
from .structure.placeholder import Placeholder
from .structure.state_machine import StateMachine
from .tools.ask_user import AskUser
from .tools.http import HTTP
from .tools.mcp import MCP
from .tools.read_page import ReadPage
from .tools.web_search import WebSearch

BLOCKS = [
    *(InputMessage, OutMessage, Template, MessageInfo),
    *(Basic, Check, Extract, Vote, Agent),
    *(Memory, Recall, Forget),
    *(ReadFiles, SplitDocuments, Index, Retrieve, WholeDocument),
    *(WriteFile, WriteRow, FindRows),
    *(ChooseTool, MCP, HTTP, ReadPage, WebSearch, AskUser),
    *(PlanTasks, SelectModels, RunTasks, WriteResponse, Expert, CollectResults),
    *(If, Switch, Repeat, Join, Python, JavaScript),
    *(Pick, FirstOf, SplitText, JoinText, GetVariable, SetVariable, Now),
    *(ForEach, StateMachine, Inputs, Outputs),
    *(E_SPLIT, E_MERGE, E_REND, E_SWITCH, E_PERMIT, E_SELECT, E_DEMUX),
    *(E_CTU, E_SR, E_RS, E_R_TRIG, E_F_TRIG, E_DELAY, E_CYCLE),
    *(TidyPrompt, Rounds, TryPrompt, ReadRewrite, PickExamples, DropPrompt, CompareAnswers),
    Placeholder,
]
